# Put ASKHUMAN_SECRET_KEY, ASKHUMAN_PUBLIC_URL and POSTGRES_PASSWORD in deploy/.env, then:
#   docker compose -f deploy/compose.yaml up --build
# The service gets every variable in that file, so a channel's env:NAME can go there too.
name: askhuman

x-askhuman: &askhuman
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  env_file: .env
  environment:
    ASKHUMAN_DATABASE_URL: postgresql://askhuman:${POSTGRES_PASSWORD}@postgres/askhuman
    ASKHUMAN_REDIS_URL: redis://redis/0
    ASKHUMAN_SECRET_KEY: ${ASKHUMAN_SECRET_KEY:?make one with openssl rand -base64 48}
    ASKHUMAN_PUBLIC_URL: ${ASKHUMAN_PUBLIC_URL:-http://127.0.0.1:8765}
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *askhuman
    command: [serve, --host, 0.0.0.0, --workers, "2", --no-worker]
    ports: ["127.0.0.1:8765:8765"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8765/ready')"]
      interval: 10s

  worker:
    <<: *askhuman
    command: [worker]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: askhuman
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, askhuman]
      interval: 2s
      retries: 30

  # Redis carries only events that may be lost, so it needs no disk.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  postgres:
