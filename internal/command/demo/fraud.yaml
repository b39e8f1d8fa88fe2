description: Simulated traffic. A small neural network against logistic regression, at spotting payment fraud.
variants:
  - {key: control, payload: {model: logistic}}
  - {key: treatment, payload: {model: network}}
eligibility: country in ["US", "CA", "GB", "DE"] and age >= 18
segments: [country]
outcome_delay: 12h
model:
  task: binary
  threshold: 0.3
  label: {outcome: chargeback, window: 3d, default: 0}
  segments: [payment_method]
metrics:
  - {name: revenue, kind: sum, outcome: purchase, window: 3d, cap: 0.999}
  - {name: bought, kind: conversion, outcome: purchase, window: 3d}
  - {name: checkout, kind: conversion, outcome: purchase, given: cart, window: 3d}
  - {name: orders, kind: count, outcome: purchase, window: 3d}
  - {name: order_value, kind: ratio, numerator: revenue, denominator: orders}
  - {name: fraud_loss, kind: sum, outcome: loss, by: request, window: 3d, better: lower}
  - {name: triggered_loss, kind: sum, outcome: loss, by: request, window: 3d, better: lower, trigger: disagreement}
  - {name: p95_latency, kind: quantile, quantile: 0.95, outcome: latency_ms, better: lower}
decision:
  primary: auc
  min_days: 7
  guardrails: [{metric: bought, margin: 0.05}]
