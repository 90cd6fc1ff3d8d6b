<?php
/** Plugin Name: Tickets */

add_action('init', function (): void {
    global $wpdb;
    if (isset($_GET['sold'])) {
        $query = "SELECT COUNT(*) FROM $wpdb->postmeta WHERE meta_key = '_ticket_day' AND meta_value = %s";
        $days = range((int) $_GET['sold'], (int) $_GET['sold'] + 3);
        wp_send_json(array_map(fn (int $day) => $wpdb->get_var($wpdb->prepare($query, $day)), $days));
    }
    if (isset($_GET['rates'])) {
        $rates = wp_remote_get(getenv('PARTNER_URL'));
        wp_send_json(wp_remote_retrieve_body($rates), is_wp_error($rates) ? 502 : 200);
    }
});
