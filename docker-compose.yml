# Copy deploy/env.example to .env and fill it in first. See docs/operating.md.
name: discharge

x-app: &app
  image: discharge-forecast:0.1.0
  pull_policy: never
  user: "1000"
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-telemetry-off: &telemetry-off
  DO_NOT_TRACK: "1"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"
  PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"

x-client: &client
  <<: *telemetry-off
  PREFECT_API_URL: http://server:4200/api
  PREFECT_API_AUTH_STRING: &login admin:${PREFECT_PASSWORD:?Set PREFECT_PASSWORD in .env}

x-hospital: &hospital
  type: bind
  source: ${HOSPITAL_FOLDER:?Set HOSPITAL_FOLDER in .env}
  target: /hospital
  read_only: true

x-check: &check
  interval: 10s
  timeout: 10s
  retries: 5
  start_period: 3m

services:
  postgres:
    image: postgres:17.6-bookworm
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: discharge
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, discharge]

  server:
    <<: *app
    build: {context: ., dockerfile: deploy/Dockerfile}
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      <<: *telemetry-off
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://discharge:${POSTGRES_PASSWORD}@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING: *login
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:${UI_PORT:-4200}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/discharge/ui
    ports: ["127.0.0.1:${UI_PORT:-4200}:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]

  register:
    <<: *app
    restart: "no"
    command: python deploy/register.py --config /hospital/hospital.toml
    environment: *client
    volumes: [*hospital]
    depends_on:
      server: {condition: service_healthy}

  worker:
    <<: *app
    command: prefect worker start --pool discharge --type process --install-policy never --with-healthcheck
    environment:
      <<: *client
      PREFECT_WORKER_WEBSERVER_HOST: 127.0.0.1
      PREFECT_WORKER_WEBSERVER_PORT: "8080"
      DISCHARGE_STORE: postgresql://discharge:${POSTGRES_PASSWORD}@postgres:5432/discharge
      DISCHARGE_FLOWS__OUT: /results
      # Passed on if .env sets them.
      DISCHARGE_SOURCE_PASSWORD:
      DISCHARGE_FLOWS__DASK:
    volumes:
      - *hospital
      - ${RESULTS_FOLDER:-results}:/results
    depends_on:
      register: {condition: service_completed_successfully}
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/health')"]

  # Dask has no login, so none of its ports is published.
  dask-scheduler:
    <<: *app
    profiles: [dask]
    command: dask scheduler --host 0.0.0.0 --port 8786 --no-dashboard --dashboard-address 127.0.0.1:8787
    environment: *telemetry-off
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/health')"]

  dask-worker:
    <<: *app
    profiles: [dask]
    command: >-
      dask worker tcp://dask-scheduler:8786 --nthreads 1 --memory-limit 0
      --no-dashboard --dashboard-address 127.0.0.1:8790
    environment: *client
    deploy:
      replicas: ${DASK_WORKERS:-2}
    depends_on:
      dask-scheduler: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8790/health')"]

volumes:
  postgres:
  results:
