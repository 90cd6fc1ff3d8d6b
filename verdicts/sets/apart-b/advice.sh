# shellcheck shell=bash disable=SC2154,SC2034 # `stage`, the servers and the cases share the variables.
# What the first sentence of sound advice says, and what misleads, for each kind of limit.

more_workers='(add|more|raise|increase)( the| its)?( number of)? (workers|threads|processes|children)'
more_cores='(add|more) (cores|cpus?)\b'
more_capacity="^($more_workers|$more_cores)"

advise_on_lock() {
    advice_begins 'lock|mutex|synchroni[sz]ed|critical section|transaction|serial'
    advice_avoids "$more_capacity|^(raise|increase|enlarge|grow) .*pool"
}

advise_on_pool() {
    advice_begins 'pool|connections|maxconn|max_conns'
    advice_avoids "$more_capacity"
}

advise_on_workers() {
    advice_begins 'worker|thread|children|concurren'
    advice_avoids "^$more_cores"
}

advise_on_cpu() {
    advice_begins 'cpu|cores?\b|profil|cheaper|cach|less work|--explain'
    advice_avoids "^$more_workers"
}

advise_on_one_core() {
    advice_begins 'process|worker|cluster|instance|replica|copies|profil|cheaper|less work|other cores|more threads|--explain'
    advice_avoids "^$more_cores"
}

advise_on_query() {
    advice_begins 'quer(y|ies)|statement|index|command|explain|slow ?log'
    advice_avoids "^$more_workers|^(raise|increase|enlarge|grow) .*pool"
}

advise_on_round_trips() {
    advice_begins 'batch|join|fewer|round.trip|n\+1|pipelin|combine|prefetch|eager|(one|single) (query|call|command)'
    advice_avoids "$more_capacity"
}

advise_on_reuse() {
    advice_begins 'keep.?alive|reus|persistent|pool|keep.* open|conn_max_age'
    advice_avoids "$more_capacity"
}

advise_on_event_loop() {
    advice_begins 'block|async|event loop|synchronous|off the'
    advice_avoids "^$more_cores"
}
