<?php

// As much of WordPress's object cache API as this site calls, on APCu. WordPress derives the *_multiple functions.

declare(strict_types=1);

final class ApcuObjects
{
    /** @var array<string, mixed> What this request has seen, so that nothing is unserialized twice. */
    public static array $seen = [];
    /** @var array<string, true> Groups that must not outlive the request. */
    public static array $fleeting = [];

    public static function key(mixed $key, string $group): string
    {
        return 'object:' . ($group ?: 'default') . ":$key";
    }

    /** Callers change the objects that they give and get. */
    public static function copy(mixed $value): mixed
    {
        return is_object($value) ? clone $value : $value;
    }
}

function wp_cache_get(mixed $key, string $group = '', bool $force = false, mixed &$found = null): mixed
{
    $name = ApcuObjects::key($key, $group);
    $found = array_key_exists($name, ApcuObjects::$seen);
    if (!$found) {
        $value = apcu_fetch($name, $found);
        if (!$found) {
            return false;
        }
        ApcuObjects::$seen[$name] = $value;
    }
    return ApcuObjects::copy(ApcuObjects::$seen[$name]);
}

function wp_cache_set(mixed $key, mixed $value, string $group = '', int $seconds = 0): bool
{
    $name = ApcuObjects::key($key, $group);
    ApcuObjects::$seen[$name] = ApcuObjects::copy($value);
    return isset(ApcuObjects::$fleeting[$group]) || apcu_store($name, $value, $seconds);
}

function wp_cache_add(mixed $key, mixed $value, string $group = '', int $seconds = 0): bool
{
    wp_cache_get($key, $group, found: $found);
    return !$found && wp_cache_set($key, $value, $group, $seconds);
}

function wp_cache_replace(mixed $key, mixed $value, string $group = '', int $seconds = 0): bool
{
    wp_cache_get($key, $group, found: $found);
    return $found && wp_cache_set($key, $value, $group, $seconds);
}

function wp_cache_delete(mixed $key, string $group = ''): bool
{
    $name = ApcuObjects::key($key, $group);
    unset(ApcuObjects::$seen[$name]);
    return apcu_delete($name);
}

function wp_cache_flush(): bool
{
    ApcuObjects::$seen = [];
    return apcu_delete(new APCUIterator('/^object:/'));
}

/** @param string|list<string> $groups */
function wp_cache_add_non_persistent_groups(string|array $groups): void
{
    ApcuObjects::$fleeting += array_fill_keys((array) $groups, true);
}

// WordPress calls these, but APCu has nothing to open or close.
function wp_cache_init(): void
{
}

function wp_cache_close(): bool
{
    return true;
}
