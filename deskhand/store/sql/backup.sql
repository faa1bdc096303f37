-- name: settings
-- For this transaction alone, since a pooler gives the session to others afterwards.
select set_config('application_name', %s, true),
    set_config('search_path', 'deskhand, public, ' || current_setting('search_path'), true),
    set_config('deskhand.reach', 'service', true),
    set_config('client_encoding', 'UTF8', true),
    set_config('datestyle', 'ISO', true),
    set_config('intervalstyle', 'postgres', true),
    set_config('extra_float_digits', '3', true),
    set_config('timezone', 'UTC', true),
    set_config('statement_timeout', '0', true),
    set_config('idle_in_transaction_session_timeout', '0', true);

-- name: lock_migrations_shared
select pg_advisory_xact_lock_shared(hashtext('deskhand.migrations'));

-- name: lock_migrations
select pg_advisory_xact_lock(hashtext('deskhand.migrations'));

-- name: tables
select relname::text, array_agg(attname::text order by attnum)
from pg_class join pg_attribute on attrelid = pg_class.oid
where relnamespace = to_regnamespace('deskhand') and relkind = 'r' and relname <> 'migrations'
    and attnum > 0 and not attisdropped and attgenerated = ''
group by relname order by relname;

-- name: references
select child.relname::text, parent.relname::text from pg_constraint
join pg_class as child on child.oid = conrelid join pg_class as parent on parent.oid = confrelid
where connamespace = 'deskhand'::regnamespace and contype = 'f' and conrelid <> confrelid;

-- name: latest_migration
select max(number) from migrations;

-- name: sequences
select sequencename::text, last_value from pg_sequences
where schemaname = 'deskhand' and last_value is not null;

-- name: set_sequence
select setval(format('deskhand.%%I', %s::text)::regclass, %s);

-- name: copy_out
copy (select {columns} from {table}) to stdout;

-- name: copy_in
copy {table} ({columns}) from stdin;

-- name: lock
lock table {table};

-- name: has_data
-- A worker that has merely been started leaves rows that belong to no tenant, and its connections'.
select exists (
    select from {table}
    where tenant <> '*' and tableoid is distinct from to_regclass('connections')
        or tableoid = 'tenants'::regclass);

-- name: drop_schema
drop schema if exists deskhand cascade;

-- name: disable_row_security
-- Postgres refuses COPY under row security. Nobody else sees the table before the commit.
alter table {table} no force row level security, disable trigger user;

-- name: enable_row_security
alter table {table} force row level security, enable trigger user;

-- name: next_offset
-- The time in microseconds is also past whatever the old server logged after the backup.
select greatest(
    (extract(epoch from clock_timestamp()) * 1e6)::bigint, max(xact)::text::bigint + 1) from events;

-- name: set_offset
create or replace function deskhand.log_offset() returns bigint language sql stable return {offset};

-- name: hold_sending
insert into tenants (tenant, restored_at) values ('*', %s)
on conflict (tenant) do update set restored_at = excluded.restored_at, restore_finished_at = null;

-- name: analyse
analyze {table};
