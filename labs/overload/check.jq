# Both stacks served the wiki's page without a failure, and plimsoll saw the cap on those that have one.
(.variants | length == 4) and all(.variants[];
  .failure == null
  and (.typical.requests | .ok == 20 and .failed == 0)
  and (.typical.stack.hosts[0].tiers[0].memory_limit.limit_bytes == 1536 * 1024 * 1024) == (.parameters.cap != "none"))
