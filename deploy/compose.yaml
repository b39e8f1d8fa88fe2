# Two nodes and the daily job, on one Redis and one ClickHouse. See docs/operations.md.
# The passwords go into URLs, so use only letters and digits: openssl rand -hex 24.
name: evenhand

x-storage: &storage
  EVENHAND_REDIS: redis://:${REDIS_PASSWORD:?}@redis:6379
  EVENHAND_CLICKHOUSE: clickhouse://evenhand:${CLICKHOUSE_PASSWORD:?}@clickhouse:9000/evenhand

x-evenhand: &evenhand
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args: [VERSION]
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    # A node with no saved snapshot cannot start without Redis. Nothing waits for ClickHouse.
    redis: {condition: service_healthy}
    clickhouse: {condition: service_started}

x-node: &node
  <<: *evenhand
  command: [assign, serve]
  environment:
    <<: *storage
    EVENHAND_ADMIN_TOKEN: ${EVENHAND_ADMIN_TOKEN:?}
    EVENHAND_SDK_TOKEN: ${EVENHAND_SDK_TOKEN:?}
  # A stopping node gives requests 10 seconds, and its last ship 15.
  stop_grace_period: 40s
  healthcheck:
    test: [CMD, curl, -fsS, "http://127.0.0.1:8080/readyz"]
    interval: 10s

services:
  # A node's volume holds acknowledged events until they ship. Never share or drop one.
  node-1:
    <<: *node
    hostname: node-1
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["node-1:/data"]

  node-2:
    <<: *node
    hostname: node-2
    ports: ["127.0.0.1:8081:8080"]
    volumes: ["node-2:/data"]

  analyzer:
    <<: *evenhand
    command: [analyzer, daily]
    environment:
      <<: *storage
      EVENHAND_WEBHOOK:
      EVENHAND_CONSOLE_URL:

  redis:
    image: redis:7
    # Redis is the only copy of the definitions, not a cache.
    command: [
      redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction,
      --requirepass, "${REDIS_PASSWORD:?}",
    ]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      retries: 60
    restart: unless-stopped
    volumes: ["redis:/data"]

  clickhouse:
    # The version of the embedded engine, on which the tests run.
    image: clickhouse/clickhouse-server:26.7
    environment:
      CLICKHOUSE_USER: evenhand
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?}
    ulimits:
      nofile: 262144
    restart: unless-stopped
    volumes: ["clickhouse:/var/lib/clickhouse"]

volumes:
  node-1:
  node-2:
  redis:
  clickhouse:
