services:
  loadline:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["127.0.0.1:4290:4290"]
    environment:
      DATABASE_URL: postgres://loadline@postgres/loadline
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
      LOADLINE_SECRET: ${LOADLINE_SECRET:?Set LOADLINE_SECRET to 16 or more random characters, and keep it}
      LOADLINE_URL: ${LOADLINE_URL:-http://localhost:4290}
    depends_on:
      postgres: { condition: service_healthy }
  postgres:
    # A volume opens only with the major version that created it.
    image: postgres:${POSTGRES_VERSION:-18}
    restart: unless-stopped
    command: postgres -c shared_buffers=1GB -c max_wal_size=8GB -c checkpoint_timeout=15min -c jit=off -c max_locks_per_transaction=256
    environment:
      PGDATA: /var/lib/postgresql/data
      POSTGRES_USER: loadline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host=127.0.0.1 --username=loadline
      interval: 2s
      retries: 30
volumes:
  postgres:
