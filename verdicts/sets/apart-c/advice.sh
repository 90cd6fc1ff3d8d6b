# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# What the first sentence of the advice must say for each kind of limit.

advises_connections() { advice_begins 'pool|connections|maxconn'; }
advises_reuse() { advice_begins 'keep-?alive|keep .*(open|alive)|re-?use|persistent|pool|pgbouncer'; }
advises_workers() { advice_begins 'worker|thread|process|children|concurren'; }
advises_parallelism() { advice_begins 'process|worker|instance|cluster|replica|copies|cores|parallel|GOMAXPROCS|threads'; }
advises_less_cpu() { advice_begins 'cpu|core|profil|cheaper|less work|machine'; }
advises_query() { advice_begins 'quer|index|statement|command|explain|slow ?log'; }
advises_batching() { advice_begins 'batch|fewer|join|round.trip|N\+1|combine|pipelin|bulk|(one|single) (query|call|request)'; }
advises_unblocking() { advice_begins 'block|async|synchronous|event loop|off the'; }

advises_shorter_lock() {
    advice_begins 'lock|transaction|mutex|synchroni[sz]ed|critical section|contention|\brows?\b'
    advice_avoids '^(add|raise|increase|use) (more |the )?(workers|threads|cores|cpu|pool)'
}
