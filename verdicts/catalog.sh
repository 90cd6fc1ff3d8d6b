# shellcheck shell=bash disable=SC2154,SC2034 # The scripts set $here and read $cache.
# Where the sets, their cases and what is built for them are found.

# Outside the checkout, which may be closed to the servers' users.
cache=${VERDICTS_CACHE:-/var/cache/plimsoll/verdicts}

# Prints a line for each case: SET CASE
all_cases() {
    local set
    for set in "$here"/sets/*; do
        [[ ! -d $set/cases ]] || sed -n "s/^case_\([a-z0-9_]*\)() {.*/\1/; T; y/_/-/; s/^/${set##*/} /p" "$set"/cases/*.sh
    done
}

# select_cases SETS PATTERN...: the same, for the cases that match. SETS is a list of names, or empty for all.
select_cases() {
    local sets=$1 all twice pattern set name found
    shift
    all=$(all_cases)
    twice=$(cut -d ' ' -f 2 <<<"$all" | sort | uniq -d)
    [[ ! $twice ]] || { echo "more than one case is called $twice" >&2 && return 2; }
    for pattern in "${@:-*}"; do
        found=''
        while read -r set name; do
            # shellcheck disable=SC2053 # It is meant as a pattern.
            if [[ $name == $pattern && (! $sets || " $sets " == *" $set "*) ]]; then
                echo "$set $name"
                found=1
            fi
        done <<<"$all"
        [[ $found ]] || { echo "no case is called $pattern; see verdicts/run --list" >&2 && return 2; }
    done
}
