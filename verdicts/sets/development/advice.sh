# shellcheck shell=bash
# What the first sentence of good advice speaks of, for the kinds of cause that several cases plant.

more_capacity='(more|add|raise|increase)[^,;]* (cores?|CPUs?|workers|processes|threads)'

advice_on_a_lock() {
    advice_begins 'lock|mutex|monitor|synchroni[sz]ed|critical section|transaction|one at a time|seriali[sz]'
    advice_avoids "$more_capacity"
}

advice_on_a_pool() {
    advice_begins 'pool|connections'
    advice_avoids "$more_capacity"
}

advice_on_workers() {
    advice_begins 'worker|thread|processes|concurren'
    advice_avoids '(more|add)[^,;]* (cores?|CPUs?)'
}

advice_on_a_query() {
    advice_begins 'index|quer(y|ies)|statement|command|explain|profil'
    advice_avoids "^(give|add|raise|increase)[^,;]* (cores?|CPUs?|workers|connections)"
}

advice_on_round_trips() {
    advice_begins 'batch|join|fewer|round.trip|N\+1|combine|(one|single) (query|statement|call)'
    advice_avoids "$more_capacity"
}

advice_on_blocking() {
    advice_begins 'block|synchronous|async|event loop'
    advice_avoids '(more|add)[^,;]* (cores?|CPUs?)'
}
