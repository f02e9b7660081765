# Two governing proxies, which share each quota through the Service in kubernetes.yaml. Create an ingest key, then:
#   kubectl create secret generic loadline-proxy --from-literal=LOADLINE_KEY=... --from-literal=LOADLINE_PROXY_KEY=$(openssl rand -hex 24)
# Applications use http://loadline-proxy:4291/openai/v1, and send LOADLINE_PROXY_KEY in the x-loadline-key header.
apiVersion: v1
kind: ConfigMap
metadata:
  name: loadline-proxy
data:
  # After an edit: kubectl rollout restart deployment/loadline-proxy, or send each proxy SIGHUP.
  policy.yaml: |
    workloads:
      chat: { priority: 10, deadline: 30s }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: loadline-proxy
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app: loadline-proxy }
  template:
    metadata:
      labels: { app: loadline-proxy }
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      # The preStop delay, --drain-seconds, and 5 s to ship the last records.
      terminationGracePeriodSeconds: 75
      volumes:
        - name: policy
          configMap: { name: loadline-proxy }
      containers:
        - name: proxy
          image: loadline:0.3.0
          args:
            - proxy
            - --host=0.0.0.0
            - --policy=/etc/loadline/policy.yaml
            - --drain-seconds=60
            - --upstream=openai=https://api.openai.com
            - --upstream=anthropic=https://api.anthropic.com
          env:
            - { name: LOADLINE_URL, value: "http://loadline:4290" }
          envFrom:
            - secretRef: { name: loadline-proxy }
          ports:
            - { name: http, containerPort: 4291 }
          volumeMounts:
            - { name: policy, mountPath: /etc/loadline, readOnly: true }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          lifecycle:
            # The Service keeps sending calls for a moment after termination begins.
            preStop:
              sleep: { seconds: 5 }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            initialDelaySeconds: 10
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: loadline-proxy
spec:
  selector: { app: loadline-proxy }
  ports:
    - { name: http, port: 4291, targetPort: http }
