-- An event's position in the log was its transaction's id, so readers had to wait for every
-- older transaction on the server. Now a transaction takes a position when it writes its first
-- event, and readers wait only for transactions that have one.
create sequence log_positions;
select nextval('log_positions');
grant usage, select on sequence log_positions to public;

-- An advisory lock on this number plus N says: this transaction may write events at N or later.
create function log_lock_base() returns bigint language sql immutable return 17480::bigint << 48;

create function next_log_position() returns xid8 language plpgsql as $$
declare
    taken text := nullif(current_setting('deskhand.log_position', true), '');
begin
    if taken is null then
        -- The lock comes first, so that no position is ever taken and not yet announced.
        perform pg_advisory_xact_lock_shared(deskhand.log_lock_base() + last_value + 1)
        from deskhand.log_positions;
        taken := (deskhand.log_offset() + nextval('deskhand.log_positions'))::text;
        perform set_config('deskhand.log_position', taken, true);
    end if;
    return taken::xid8;
end $$;

-- No event can still appear before this position. Read the events in a later statement: one
-- whose snapshot is older than this answer may miss a transaction that ended in between.
create or replace function log_horizon() returns xid8 language plpgsql volatile as $$
declare
    untaken bigint := (select last_value + 1 from deskhand.log_positions);
    base bigint := deskhand.log_lock_base();
begin
    return (
        select (deskhand.log_offset() + coalesce(min(key) - base, untaken))::text::xid8
        from pg_locks, lateral (select classid::bigint << 32 | objid::bigint) as held (key)
        where locktype = 'advisory' and objsubid = 1 and key between base and base + untaken
            and database = (select oid from pg_database where datname = current_database())
    );
end $$;

alter table events alter column xact set default next_log_position();
drop function log_position;

-- New positions start after every one that an event, a follower or an API cursor may hold.
do $$
declare
    reach text := coalesce(current_setting('deskhand.reach', true), '');
begin
    perform set_config('deskhand.reach', 'service', true);
    execute format(
        'create or replace function log_offset() returns bigint language sql stable return %s',
        greatest(
            log_offset() + pg_snapshot_xmax(pg_current_snapshot())::text::bigint,
            (select max(xact)::text::bigint from events),
            (select max(xact)::text::bigint from followers)));
    perform set_config('deskhand.reach', reach, true);
end $$;

-- Every transaction calls it, so a process that outlives an upgrade cannot work by the old rules.
create function require_migration(known integer) returns void language plpgsql stable as $$
begin
    if exists (select from deskhand.migrations where number > known) then
        raise object_not_in_prerequisite_state
            using message = 'a newer Deskhand has upgraded the database; upgrade this process too';
    end if;
end $$;
