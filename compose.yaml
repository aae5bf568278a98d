# A whole farm on one host. Neither this file nor the image has been run under Docker; the tests run its commands.
#   SHOW=/path/to/show FARM_USER="$(id -u):$(id -g)" docker compose up
# The show's folder holds job.yaml, and gets the results. Only the two web ports are published, and only on loopback.
name: drapefarm

x-drapefarm: &drapefarm
  build: .
  image: drapefarm
  init: true
  restart: unless-stopped
  user: ${FARM_USER:-1000:1000}
  volumes:
    - ${SHOW:-.}:/show
    - cache:/cache

x-environment: &environment
  HOME: /cache
  DO_NOT_TRACK: "1"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"
  PREFECT_HOME: /cache/prefect

services:
  server:
    <<: *drapefarm
    entrypoint: [prefect]
    command: [server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      <<: *environment
      PREFECT_UI_API_URL: /api
      PREFECT_UI_STATIC_DIRECTORY: /cache/prefect/pages
    ports: ["127.0.0.1:4200:4200"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 60

  scheduler:
    <<: *drapefarm
    entrypoint: [dask]
    command: [scheduler, --host, 0.0.0.0, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    environment: *environment

  worker:
    <<: *drapefarm
    command: [worker, "tcp://scheduler:8786"]
    environment: *environment
    depends_on: [scheduler]

  nightly:
    <<: *drapefarm
    command: [nightly, job.yaml, --out, results, --scheduler, "tcp://scheduler:8786", --cron, "${CRON:-0 22 * * *}"]
    environment:
      <<: *environment
      PREFECT_API_URL: http://server:4200/api
      TZ: ${TZ:-UTC}
    depends_on:
      server: {condition: service_healthy}
      scheduler: {condition: service_started}

  dashboard:
    <<: *drapefarm
    command: [dashboard, results, --host, 0.0.0.0, --port, "8400"]
    environment:
      <<: *environment
      DRAPEFARM_TOKEN: "${DRAPEFARM_TOKEN:-}"
    ports: ["127.0.0.1:8400:8400"]
    depends_on: [nightly]

volumes:
  cache:
