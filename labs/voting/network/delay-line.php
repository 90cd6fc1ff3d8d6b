<?php

// Makes two TUN devices, and hands each packet from one to the other after a delay. Not every kernel has netem.
// Usage: php -n -d extension=ffi delay-line.php DEVICE DEVICE MILLISECONDS

declare(strict_types=1);

const O_RDWR_NONBLOCK = 0x802;
const TUNSETIFF = 0x400454ca;
const IFF_TUN_NO_PI = 0x1001;
const POLLIN = 1;
const MTU = 1500;

function openTun(FFI $libc, string $name): int
{
    $tun = $libc->open('/dev/net/tun', O_RDWR_NONBLOCK);
    if ($tun < 0 || $libc->ioctl($tun, TUNSETIFF, pack('a16sx22', $name, IFF_TUN_NO_PI)) < 0) {
        fwrite(STDERR, "The TUN device $name cannot be made\n");
        exit(1);
    }
    return $tun;
}

$libc = FFI::cdef('
    struct pollfd { int fd; short events, revents; };
    struct timespec { long seconds, nanoseconds; };
    int open(const char *path, int flags, ...);
    int ioctl(int fd, unsigned long request, ...);
    int ppoll(struct pollfd *fds, unsigned long count, const struct timespec *timeout, const void *signals);
    long read(int fd, void *buffer, size_t size);
    long write(int fd, const char *buffer, size_t size);
');
$ends = $libc->new('struct pollfd[2]');
foreach ([0, 1] as $side) {
    $ends[$side]->fd = openTun($libc, $argv[$side + 1]);
    $ends[$side]->events = POLLIN;
}
$delay = (int) ((float) $argv[3] * 1e6);
$buffer = $libc->new('char[' . MTU . ']');
$timeout = $libc->new('struct timespec');
// Every packet waits equally long, so the oldest is always the next that is due.
$inFlight = new SplQueue();

while (true) {
    foreach ([0, 1] as $side) {
        while (($size = $libc->read($ends[$side]->fd, $buffer, MTU)) > 0) {
            $inFlight->enqueue([hrtime(true) + $delay, $ends[1 - $side]->fd, FFI::string($buffer, $size)]);
        }
    }
    while (!$inFlight->isEmpty() && $inFlight->bottom()[0] <= hrtime(true)) {
        [, $exit, $packet] = $inFlight->dequeue();
        $libc->write($exit, $packet, strlen($packet));
    }
    $wait = $inFlight->isEmpty() ? 1_000_000_000 : max(0, $inFlight->bottom()[0] - hrtime(true));
    $timeout->seconds = intdiv($wait, 1_000_000_000);
    $timeout->nanoseconds = $wait % 1_000_000_000;
    $libc->ppoll($ends, 2, FFI::addr($timeout), null);
}
