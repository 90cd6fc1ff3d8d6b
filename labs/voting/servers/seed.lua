-- Writes a snapshot with 16,000 entries and some sessions. Usage: tarantool seed.lua FOLDER SESSIONS
local uuid = require('uuid')

box.cfg({work_dir = arg[1], wal_mode = 'none', memtx_memory = 512 * 2 ^ 20, checkpoint_count = 1, log = 'seed.log'})

local entries = box.schema.space.create('entries', {id = 600})
entries:create_index('id', {parts = {1, 'unsigned'}})
entries:create_index('rating', {parts = {3, 'unsigned'}, unique = false})
for id = 1, 16000 do
    -- The same ratings as in seed.sql: each occurs once, in an order unlike that of the ids.
    entries:insert({id, 'Entry ' .. id, id * 7919 % 16001})
end

local sessions = box.schema.space.create('sessions', {id = 601})
sessions:create_index('id', {parts = {1, 'string'}})
for _ = 1, tonumber(arg[2]) do
    sessions:insert({uuid.str(), os.time(), '192.0.2.1', 'Mozilla/5.0 (X11; Linux x86_64) an earlier visitor'})
end

box.schema.user.create('voting', {password = 'voting'})
box.schema.user.grant('voting', 'read', 'space', 'entries')
box.schema.user.grant('voting', 'read,write', 'space', 'sessions')

box.snapshot()
os.exit(0)
