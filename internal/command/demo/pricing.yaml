description: Simulated traffic. A new pricing model for rides, tried in half of 40 cities.
variants:
  - {key: control, payload: {model: flat}}
  - {key: treatment, payload: {model: surge}}
design: {kind: cluster, by: city}
metrics:
  - {name: revenue, kind: sum, outcome: fare, cuped: 7d}
  - {name: rides, kind: count, outcome: fare, cuped: 7d}
decision:
  primary: revenue
  guardrails: [{metric: rides, margin: 0.1}]
  planned_units: 40
  max_days: 14
