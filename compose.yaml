# The dashboard, PostgreSQL and a worker. docs/deploy.md says what to put into .env first.
x-ragjudge: &ragjudge
  build: .
  restart: unless-stopped
  env_file: .env
  environment:
    RAGJUDGE_DATABASE_URL: postgresql://ragjudge:${DATABASE_PASSWORD:?set it in .env}@database:5432/ragjudge
    RAGJUDGE_SECRET_KEY: ${RAGJUDGE_SECRET_KEY:?set it in .env}
    RAGJUDGE_PASSWORD: ${RAGJUDGE_PASSWORD:?set it in .env}
  volumes:
    - data:/data
  depends_on:
    database:
      condition: service_healthy
  stop_grace_period: 1m  # Calls in flight are stored first.

services:
  dashboard:
    <<: *ragjudge
    ports:
      - "127.0.0.1:8501:8501"  # Others come through a proxy with HTTPS.

  worker:
    <<: *ragjudge
    command: ["ragjudge", "worker"]
    healthcheck:
      disable: true  # The image's check is for the dashboard.

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ragjudge
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "ragjudge"]
      interval: 5s
      retries: 12

volumes:
  data:
  database:
