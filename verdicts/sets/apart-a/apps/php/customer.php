<?php
// Finds a customer by email address.

declare(strict_types=1);

$database = new PDO('mysql:host=127.0.0.1;dbname=app', 'app', 'app', [PDO::ATTR_PERSISTENT => isset($_GET['persistent'])]);
$query = $database->prepare('SELECT id, email FROM customers WHERE email = ?');
$query->execute(['customer' . random_int(1, 1000) . '@example.com']);
echo json_encode($query->fetchAll(PDO::FETCH_ASSOC));
