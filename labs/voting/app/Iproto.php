<?php

declare(strict_types=1);

/** As much of Tarantool's binary protocol as the page needs. Debian has no PHP extension for it. */
final class Iproto
{
    // Iterators.
    public const EQUAL = 0;
    public const DESCENDING = 4;

    // Requests.
    private const SELECT = 1;
    private const AUTH = 7;
    private const UPSERT = 9;

    // Keys of the header and the body.
    private const CODE = 0x00;
    private const SYNC = 0x01;
    private const SPACE = 0x10;
    private const INDEX = 0x11;
    private const LIMIT = 0x12;
    private const ITERATOR = 0x14;
    private const KEY = 0x20;
    private const TUPLE = 0x21;
    private const USER = 0x23;
    private const OPERATIONS = 0x28;
    private const DATA = 0x30;
    private const ERROR = 0x31;

    /** @param resource $socket */
    private function __construct(private readonly mixed $socket)
    {
    }

    public static function connect(bool $persistent): self
    {
        $flags = STREAM_CLIENT_CONNECT | ($persistent ? STREAM_CLIENT_PERSISTENT : 0);
        $socket = @stream_socket_client('tcp://127.0.0.1:3301', $code, $reason, 1, $flags)
            ?: throw new RuntimeException("Tarantool cannot be reached: $reason");
        $connection = new self($socket);
        // A socket that an earlier request has used is past the greeting and the login.
        if (ftell($socket) <= 0) {
            $connection->logIn('voting', 'voting');
        }
        return $connection;
    }

    public function select(int $space, int $index, int $iterator, array $key, int $limit): array
    {
        return $this->ask(self::SELECT, [
            self::SPACE => $space,
            self::INDEX => $index,
            self::ITERATOR => $iterator,
            self::KEY => $key,
            self::LIMIT => $limit,
        ])[self::DATA];
    }

    public function upsert(int $space, array $tuple, array $operations): void
    {
        $this->ask(self::UPSERT, [self::SPACE => $space, self::TUPLE => $tuple, self::OPERATIONS => $operations]);
    }

    private function logIn(string $user, string $password): void
    {
        $salt = substr(base64_decode(substr($this->read(128), 64)), 0, 20);
        $hash = sha1($password, true);
        $proof = $hash ^ sha1($salt . sha1($hash, true), true);
        $this->ask(self::AUTH, [self::USER => $user, self::TUPLE => ['chap-sha1', $proof]]);
    }

    private function ask(int $request, array $body): array
    {
        // With its keys in this order, the header is not a PHP list, and is packed as a map.
        $packet = msgpack_pack([self::SYNC => 0, self::CODE => $request]) . msgpack_pack($body);
        @fwrite($this->socket, pack('CN', 0xce, strlen($packet)) . $packet);

        $length = unpack('N', $this->read(5), 1)[1];
        // 0x92 makes one array of the two maps that follow it. An empty map is unpacked as an object.
        [$header, $reply] = msgpack_unpack("\x92" . $this->read($length));
        if ($header[self::CODE] !== 0) {
            throw new RuntimeException('Tarantool refused: ' . $reply[self::ERROR]);
        }
        return (array) $reply;
    }

    private function read(int $length): string
    {
        $bytes = (string) @stream_get_contents($this->socket, $length);
        if (strlen($bytes) < $length) {
            // Left open, a persistent socket could pass this response to the next request.
            fclose($this->socket);
            throw new RuntimeException('Tarantool did not answer');
        }
        return $bytes;
    }
}
