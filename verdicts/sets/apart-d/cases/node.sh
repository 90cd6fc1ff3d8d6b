# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# The kiosks' back end on Node.

# The printer's tool is run with execFileSync.
case_library_receipt_printer() {
    expect_bottleneck blocked-event-loop node
    advice_begins 'block|event loop|async|synchronous'
    advice_avoids 'more (cores|cpu)'
    cause sync async
    reaches_next_limit
    unpinned
    start_kiosk
    load "/receipt?call=$value" -c 24
}

# All titles are sorted for each request.
case_library_browse_sort() {
    expect_bottleneck 'single-core blocked-event-loop' node
    advice_begins 'process|cluster|worker|instances|cores|cpu|profil|event loop'
    cause always once
    unpinned
    start_kiosk
    load "/browse?sort=$value" -c 7
}

# The e-book vendor, which cannot be watched, serves six requests at once.
case_library_ebook_vendor() {
    expect_bottleneck slow-backend '192.0.2.2*'
    advice_begins '192\.0\.2\.2|dependency|backend|back end'
    advice_avoids 'more (cores|cpu)'
    cause 6 200
    unpinned
    unseen start_partner 45 "$value"
    start_kiosk
    load /ebook -c 44
}

# The same vendor is slower, and has room for every request.
case_library_healthy_distant_vendor() {
    expect_health
    unpinned
    unseen start_partner 220
    start_kiosk
    warm_up /ebook -r 140
    load /ebook -r 140
}
