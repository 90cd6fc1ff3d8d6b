<?php

declare(strict_types=1);

/**
 * One process of a prefork server: an event loop that calls blocking handlers.
 *
 * It knows just enough HTTP to be measured: requests have no body, and responses fit the socket's buffer.
 */
final class Worker
{
    /** stream_select fails on a descriptor above 1,023, so further clients wait in the listen queue. */
    private const MOST_CLIENTS = 1000;
    private const LONGEST_HEAD = 16384;

    /** @var resource */
    private mixed $listener;
    /** @var array<int, resource> */
    private array $clients = [];
    /** @var array<int, string> What each client has sent of its next request. */
    private array $received = [];
    /** @var array<int, true> */
    private array $handshaking = [];

    /**
     * @param array<string, string>|null $tls PHP's SSL context options, or null for plain HTTP.
     * @param array<string, Closure(): string> $routes
     */
    public function __construct(string $address, private readonly ?array $tls, private readonly array $routes)
    {
        // With one shared socket, the first worker to wake would take most of the connections and keep them.
        $socket = ['so_reuseport' => true, 'backlog' => 4096, 'tcp_nodelay' => true];
        $context = stream_context_create(['socket' => $socket, 'ssl' => $tls ?? []]);
        $this->listener = stream_socket_server("tcp://$address", error_message: $error, context: $context)
            ?: throw new RuntimeException("cannot listen on $address: $error");
    }

    public function run(): never
    {
        while (true) {
            $ready = $this->clients;
            if (count($ready) < self::MOST_CLIENTS) {
                $ready[] = $this->listener;
            }
            $none = null;
            stream_select($ready, $none, $none, null);
            foreach ($ready as $id => $stream) {
                match (true) {
                    $stream === $this->listener => $this->accept(),
                    isset($this->handshaking[$id]) => $this->shakeHands($id),
                    default => $this->read($id),
                };
            }
        }
    }

    private function accept(): void
    {
        while (count($this->clients) < self::MOST_CLIENTS && $client = @stream_socket_accept($this->listener, 0)) {
            stream_set_blocking($client, false);
            $id = get_resource_id($client);
            $this->clients[$id] = $client;
            $this->received[$id] = '';
            if ($this->tls !== null) {
                $this->handshaking[$id] = true;
            }
        }
    }

    private function shakeHands(int $id): void
    {
        // 0 means that the client has more to send.
        $done = @stream_socket_enable_crypto($this->clients[$id], true, STREAM_CRYPTO_METHOD_TLS_SERVER);
        if ($done === true) {
            unset($this->handshaking[$id]);
        } elseif ($done === false) {
            $this->close($id);
        }
    }

    private function read(int $id): void
    {
        $bytes = (string) @fread($this->clients[$id], self::LONGEST_HEAD);
        $heads = explode("\r\n\r\n", $this->received[$id] . $bytes);
        $this->received[$id] = array_pop($heads);
        foreach ($heads as $head) {
            if (!$this->answer($id, $head)) {
                $this->close($id);
                return;
            }
        }
        if (($bytes === '' && feof($this->clients[$id])) || strlen($this->received[$id]) > self::LONGEST_HEAD) {
            $this->close($id);
        }
    }

    /** Returns whether the connection may be used again. */
    private function answer(int $id, string $head): bool
    {
        $route = $this->routes[explode(' ', $head, 3)[1] ?? ''] ?? null;
        [$status, $body] = $route === null ? ['404 Not Found', 'no such route'] : ['200 OK', $route()];
        $keep = str_contains($head, " HTTP/1.1\r\n") && stripos($head, "\r\nConnection: close") === false;
        $response = "HTTP/1.1 $status\r\nContent-Type: text/plain\r\nContent-Length: " . strlen($body)
            . ($keep ? '' : "\r\nConnection: close") . "\r\n\r\n$body";
        return @fwrite($this->clients[$id], $response) === strlen($response) && $keep;
    }

    private function close(int $id): void
    {
        fclose($this->clients[$id]);
        unset($this->clients[$id], $this->received[$id], $this->handshaking[$id]);
    }
}
