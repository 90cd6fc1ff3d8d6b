-- Serves the data in run/tarantool. servers/start describes the environment.
local fiber = require('fiber')

box.cfg({
    work_dir = 'run/tarantool',
    username = 'nobody',
    wal_mode = os.getenv('wal_mode') or 'write',
    memtx_memory = 512 * 2 ^ 20,
    checkpoint_count = 1,
})
-- Only now, so that an open port means that the data is loaded.
box.cfg({listen = '127.0.0.1:3301'})

if os.getenv('snapshots') == 'nonstop' then
    fiber.create(function()
        while true do
            box.snapshot()
            fiber.sleep(0.05)
        end
    end)
end
