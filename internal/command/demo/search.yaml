description: Simulated traffic. Two rankers for product search, blended into one list.
variants:
  - {key: control, payload: {model: bm25}}
  - {key: treatment, payload: {model: dense}}
design: {kind: interleaving, outcome: click, window: 1h}
outcome_delay: 1h
