name: Why do two plans for one HTTPS page disagree?
start: ./serve
repeats: 3
cooldown: 2s
# Enough users to fill nginx's core under either plan.
options: {connections: 16, trial: 3s}
variants:
  taurus: {target: page.taurus.yaml}
  jmx: {target: page.jmx}
