name: webbench

x-webbench: &webbench
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  env_file: .env
  environment:
    WEBBENCH_URL: ${WEBBENCH_URL:?Copy env.example to .env and fill it in}
    WEBBENCH_PROXY_COUNT: ${WEBBENCH_PROXY_COUNT:-1}
    WEBBENCH_SECRET_KEY: ${WEBBENCH_SECRET_KEY:?Set it in .env}
    WEBBENCH_DATABASE_URL: postgresql://webbench:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/webbench
    WEBBENCH_REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0
    POSTGRES_PASSWORD: ""  # .env would pass these on to browsers and agents' commands
    REDIS_PASSWORD: ""
  volumes:
    - data:/data
    - backups:/backups
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *webbench
  volumes:
    - data:/data
  healthcheck:
    test: [CMD, webbench, worker, --check]
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  web:
    <<: *webbench
    command: [webbench, web, --host, 0.0.0.0, --port, "8000", --processes, "2"]
    ports:
      - 127.0.0.1:8000:8000  # for the TLS proxy on this machine
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz', timeout=5)"]
      interval: 15s
      timeout: 10s
      start_period: 60s

  scoring:
    <<: *worker
    command: [webbench, worker, --queue, scoring, --concurrency, "2"]

  browsers:
    <<: *worker
    command: [webbench, worker, --queue, browsers, --concurrency, "2"]
    shm_size: 1gb

  judges:
    <<: *worker
    command: [webbench, worker, --queue, judges, --concurrency, "16"]

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    command: [postgres, -c, max_connections=200, -c, shared_buffers=512MB]
    shm_size: 256mb
    environment:
      POSTGRES_USER: webbench
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, webbench]
      interval: 5s
      timeout: 5s
      retries: 12

  redis:
    image: redis:7-bookworm
    restart: unless-stopped
    # It keeps nothing on disk, since the database knows every job.
    command: [redis-server, --port, "6379", --requirepass, "${REDIS_PASSWORD}", --save, "", --appendonly, "no"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s
      timeout: 5s
      retries: 12

volumes:
  data:
  backups:
  postgres:
