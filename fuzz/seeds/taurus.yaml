settings: {env: {N: 2}}
execution: {scenario: a, concurrency: '${N}', ramp-up: 4s, steps: 2, throughput: 5, criteria: [p95>1s for 5s]}
scenarios:
  a:
    default-address: http://a.test
    data-sources: [a.csv]
    requests:
      - {url: '/${user}', method: POST, body: {b: '${__Random(1,9)}'}, extract-regexp: {id: '(\d+)'}, assert: [ok]}
      - {if: '"${id}" == "1"', then: [{loop: 2, do: [/b]}], else: [{action: pause, pause-duration: 1s}]}
