# docs/machines.md explains this file. Passwords come from .env, and go into URLs as they are.
x-crawler: &crawler
  build: .
  init: true
  environment: &stores
    MONGO_URI: mongodb://albumcrawl:${MONGO_PASSWORD:?set it in .env}@mongodb
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis
    REPEAT_EVERY: ${REPEAT_EVERY:-}
    ALERT_URL: ${ALERT_URL:-}
  volumes: [crawler:/data]
  stop_grace_period: 40s
  depends_on:
    mongodb: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  mongodb:
    image: mongo:7.0
    restart: unless-stopped
    environment:
      MONGO_INITDB_ROOT_USERNAME: albumcrawl
      MONGO_INITDB_ROOT_PASSWORD: ${MONGO_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:27017:27017"]
    volumes: [mongodb:/data/db]
    healthcheck:
      # By its name: while it creates the user, it listens on localhost only.
      test: [CMD, mongosh, --quiet, --host, mongodb, --eval, "db.runCommand('ping')"]
      interval: 10s
      start_period: 60s

  redis:
    image: redis:8
    restart: unless-stopped
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:6379:6379"]
    volumes: [redis:/data]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 60s

  worker:
    <<: *crawler
    command: albumcrawl crawl ${CRAWL:-douban_albums}
    restart: on-failure:3

  watch:
    <<: *crawler
    command: albumcrawl crawl watch
    profiles: [watch]
    restart: unless-stopped
    # The variables that topics name with --to.
    env_file: [{path: topics.env, required: false}]

  scrapyd:
    <<: *crawler
    command: scrapyd --pidfile=
    restart: unless-stopped
    environment:
      <<: *stores
      SCRAPYD_USERNAME: albumcrawl
      SCRAPYD_PASSWORD: ${SCRAPYD_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:6800:6800"]

volumes:
  crawler:
  mongodb:
  redis:
