<?php
// What a kiosk in the foyer polls. The environment says whether the session stays open meanwhile.

declare(strict_types=1);

session_start(['read_and_close' => getenv('SESSION') === 'closed-early']);
$status = file_get_contents(getenv('PARTNER_URL'));
echo $status, hash_pbkdf2('sha512', session_id(), 'kiosk', 2500);
