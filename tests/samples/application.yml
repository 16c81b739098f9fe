# 订单服务 – the order service
pool:
  size: 4
  small: &small
    coreSize: 2
    keep-alive: 30s

spring:
  application:
    name: orders
    version: @project.version@
  datasource:
    url: jdbc:postgresql://db/orders
    password: "hunter2secret"
  task:
    execution:
      thread-name-prefix: ${spring.application.name}-
      pool:
        <<: *small
        coreSize: ${CORE:${pool.size}}
        max_size: 16 # пока хватит
      shutdown.await-termination: yes
---
spring.config.activate.on-profile: prod & !(small | test)
spring.task.execution:
  pool: { queue-capacity: 100, keep-alive: PT1M30S }
  shutdown:
    await-termination-period: 30s
