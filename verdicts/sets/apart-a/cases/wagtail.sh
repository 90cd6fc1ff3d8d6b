# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# Wagtail on PostgreSQL, under gunicorn's sync workers, behind nginx.

# start_wagtail WORKERS [VARIABLE=VALUE...]
start_wagtail() {
    needs "$built/venv/bin/gunicorn"
    postgres_data=$cache/stores/apart-a-wagtail
    start_postgres
    serve env DJANGO_SETTINGS_MODULE=settings "${@:2}" "$built/venv/bin/gunicorn" --chdir "$dir/apps/cms" \
        --bind "unix:$dir/cms.sock" --preload --workers "$1" wsgi
    await_listener cms.sock
    server="location / { proxy_pass http://unix:$dir/cms.sock; proxy_set_header Host \$http_host; }"
    start_nginx
}

# The index reads `.specific` and the author of each of 30 articles: two queries for each.
case_wagtail_news_index() {
    expect_bottleneck chatty-backend gunicorn
    advice_begins 'batch|join|fewer|round.trip|N\+1|combine|prefetch|select_related|one (query|statement|call)'
    cause one-by-one together
    unpinned
    start_wagtail 4 "LISTING=$value"
    warm_up /news/ -c 8
    planted_seconds=7
    load /news/ -c 8
}

# Two workers, and a page that waits 110 ms for a weather service.
case_wagtail_weather() {
    expect_bottleneck worker-pool gunicorn
    advice_begins 'worker|thread'
    advice_avoids 'more (cores|cpu)'
    cause 2 12
    unpinned
    start_partner
    start_wagtail "$value"
    warm_up /weather/ -c 12 -d 1.5
    planted_seconds=8
    load /weather/ -c 12
}

# CONN_MAX_AGE is 0, Django's default, so each request logs in to PostgreSQL.
case_wagtail_front_page() {
    expect_bottleneck upstream-connections gunicorn
    advice_begins 'CONN_MAX_AGE|persistent|reuse|keep|pool|pgbouncer'
    advice_avoids 'more (cores|workers)'
    cause 0 600
    unpinned
    start_wagtail 4 "CONN_MAX_AGE=$value"
    warm_up / -c 10
    load / -c 10
}

# A page of 350 blocks is rendered for each request. All workers are busy, but only because the cores are.
case_wagtail_handbook() {
    expect_bottleneck target-cpu gunicorn
    advice_begins 'cpu|cores|profil|cach|cheaper|less work|--explain'
    advice_avoids '(more|raise|increase) (the )?(gunicorn.{0,3})?(workers|threads|connections)'
    cause 0 600
    unpinned
    start_wagtail 5 "FRAGMENT_CACHE=$value"
    warm_up /handbook/ -c 15 -d 1.5
    load /handbook/ -c 15
}

# An ordinary day: a handful of queries for each page, and workers to spare.
case_wagtail_article() {
    expect_health
    unpinned
    start_wagtail 5
    warm_up /news/story-7/ -c 10
    load /news/story-7/ -r 22 -d 6
}
