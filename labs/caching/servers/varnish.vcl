vcl 4.1;

backend nginx { .host = "127.0.0.1"; .port = "8081"; }

sub vcl_recv {
    # Anyone may purge, since only loopback can connect. A public server needs an ACL here.
    if (req.method == "PURGE") {
        return (purge);
    }
    # Only the front page and posts, for strangers. advanced-cache.php has the same rule.
    if (req.url !~ "^/(\?p=\d+)?$" || req.http.Cookie ~ "wordpress_logged_in_") {
        return (pass);
    }
    # Any other cookie, such as one for analytics, would make Varnish pass the request on.
    unset req.http.Cookie;
}

sub vcl_backend_response {
    if (beresp.status == 200) {
        set beresp.ttl = 1h;
    }
}

sub vcl_deliver {
    if (obj.hits > 0) {
        set resp.http.X-Cache = "HIT";
    } else {
        set resp.http.X-Cache = "MISS";
    }
}
