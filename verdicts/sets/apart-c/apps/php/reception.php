<?php
// The pages of the reception desk and its kiosk.

declare(strict_types=1);

function mariadb(): PDO
{
    return new PDO('mysql:host=127.0.0.1;dbname=app', 'app', 'app', [PDO::ATTR_PERSISTENT => true]);
}

function cpu_milliseconds(): float
{
    $usage = getrusage();
    return ($usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']) * 1000
        + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1000;
}

// Takes a given time of CPU, so that a case is the same on any machine.
function render(float $milliseconds): string
{
    $end = cpu_milliseconds() + $milliseconds;
    do {
        $table = '';
        for ($slot = 0; $slot < 300; $slot++) {
            $table .= '<tr><td>' . htmlspecialchars("Slot $slot & room") . '</td></tr>';
        }
    } while (cpu_milliseconds() < $end);
    return substr($table, 0, 4000);
}

function clock(): string
{
    $options = [PDO::ATTR_PERSISTENT => getenv('PERSISTENT') === 'yes', PDO::ATTR_EMULATE_PREPARES => true];
    $postgres = new PDO('pgsql:host=127.0.0.1;dbname=app;sslmode=disable', 'app', 'app', $options);
    return $postgres->query('SELECT now()')->fetchColumn();
}

// The sleep stands for a query that waits for storage.
function day(): string
{
    mariadb()->query('SELECT SLEEP(0.007)')->fetchAll();
    return render(3.5);
}

function desk(): string
{
    session_id('reception');
    session_start(['read_and_close' => getenv('CLOSE_SESSION') === 'early', 'use_cookies' => false, 'gc_probability' => 0]);
    return day();
}

function kiosk(): string
{
    return password_hash('1970-01-01', PASSWORD_BCRYPT, ['cost' => (int) getenv('BCRYPT_COST')]);
}

function waiting_list(): string
{
    $database = mariadb();
    $locks = getenv('LOCK_TABLES') === 'yes';
    if ($locks) {
        $database->exec('LOCK TABLES waiting_list WRITE');
    }
    $cover = file_get_contents('http://' . getenv('INSURER') . '/cover');
    $database->exec('INSERT INTO waiting_list (patient) VALUES (7)');
    if ($locks) {
        $database->exec('UNLOCK TABLES');
    }
    return $cover;
}

echo match ($_GET['page']) {
    'clock' => clock(),
    'day' => day(),
    'desk' => desk(),
    'kiosk' => kiosk(),
    'waiting-list' => waiting_list(),
};
