<?php
// A widget of a dashboard: it reads the session, and asks another service for its numbers.

declare(strict_types=1);

session_start(['read_and_close' => $_GET['session'] === 'closed']);
echo $_SESSION['name'] ?? 'guest', file_get_contents('http://127.0.0.1:9100/?ms=22');
