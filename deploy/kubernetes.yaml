# Two replicas on your own PostgreSQL. Build and push the image, name it below, and make the secret:
#   kubectl create secret generic loadline --from-literal=DATABASE_URL=postgres://... --from-literal=LOADLINE_URL=https://... \
#     --from-literal=LOADLINE_SECRET=$(openssl rand -hex 32)
apiVersion: apps/v1
kind: Deployment
metadata:
  name: loadline
spec:
  replicas: 2
  # Once the first new replica has migrated, the old ones respond to writes with 503, so all are replaced together.
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxSurge: 100%, maxUnavailable: 0 }
  selector:
    matchLabels: { app: loadline }
  template:
    metadata:
      labels: { app: loadline }
    spec:
      # Otherwise the Service below would fill the environment with LOADLINE_* variables.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      containers:
        - name: loadline
          image: loadline:0.3.0
          envFrom:
            - secretRef: { name: loadline }
          ports:
            - { name: http, containerPort: 4290 }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
          # Not /readyz: during a database outage, senders should get Loadline's 503 and Retry-After.
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
---
apiVersion: v1
kind: Service
metadata:
  name: loadline
spec:
  selector: { app: loadline }
  ports:
    - { name: http, port: 4290, targetPort: http }
