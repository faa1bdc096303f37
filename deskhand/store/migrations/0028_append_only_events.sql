select set_config('deskhand.reach', 'service', true);

-- An update copies the whole row and adds to each of its indexes. So what changes about an event
-- moves to narrow tables, whose rows are deleted once they are done with.

-- The events that their stage has yet to handle. The key is the order in which it takes them.
create table pending_events (
    seq bigint not null,
    due_at timestamptz not null,
    topic text not null,
    tenant text not null,
    primary key (topic, tenant, due_at, seq)
);
insert into pending_events select seq, due_at, topic, tenant from events where pending;
call guard_by_tenant('pending_events');

-- The events that the broker has yet to confirm.
create table unsent_events (
    seq bigint primary key,
    tenant text not null
);
insert into unsent_events select seq, tenant from events where unsent;
call guard_by_tenant('unsent_events');

-- Timers keep many rows alive, and the stages step over the dead ones until a vacuum. Truncating
-- would lock the stages out, only for the table to grow again.
alter table pending_events set (autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = off);
alter table unsent_events set (vacuum_truncate = off);
alter table events reset (autovacuum_vacuum_scale_factor);

-- `base` is the `seq` of the earlier event that `packed` is compressed against.
alter table events drop column pending, drop column unsent, add column base bigint;

-- A plan that was made while the table was empty would read all of a backlog for each event.
create function is_pending(event events) returns boolean language sql stable
set enable_seqscan = off
    return exists (
        select from pending_events
        where (topic, tenant, due_at, seq) = (event.topic, event.tenant, event.due_at, event.seq));

create function is_unsent(event events) returns boolean language sql stable
set enable_seqscan = off
    return exists (select from unsent_events where seq = event.seq);

-- Each tenant that has pending events on a topic, and when its first is due. It skips from one
-- tenant to the next, so a long backlog costs no more than a short one.
create function pending_tenants(wanted text) returns table (tenant text, first_due timestamptz)
language sql stable
begin atomic
    with recursive heads (tenant, due_at) as (
        (select tenant, due_at from pending_events where topic = wanted
            order by tenant, due_at limit 1)
        union all
        select next.tenant, next.due_at from heads, lateral (
            select tenant, due_at from pending_events
            where topic = wanted and tenant > heads.tenant
            order by tenant, due_at limit 1
        ) as next
    )
    select tenant, due_at from heads;
end;

create function thread_of(wanted bigint) returns text language sql stable strict
    return (select thread_id from events where seq = wanted);

create function packed_event(wanted bigint) returns bytea language sql stable strict
    return (select packed from events where seq = wanted);

create or replace function stored_event(event events) returns json language sql stable
    return json_build_array(
        event.body, encode(event.packed, 'base64'), quotations_of(event.tenant, event.quotations),
        encode(packed_event(event.base), 'base64'),
        event.id, event.tenant, event.thread_id, event.cause, event.due_at);

-- Without `seq`, the events of one transaction share an entry. Readers sort those few themselves.
drop index events_in_order, events_of_actions;
create index events_in_order on events (xact);
create index events_of_actions on events (tenant, xact) where starts_with(topic, 'actions.');
-- Entries only ever go at its end.
alter index events_pkey set (fillfactor = 100);

-- The questions that have yet to be tested for a burst. A flag would copy each one's vector.
create table unexamined_questions (
    seq bigint generated always as identity primary key,
    asked_at timestamptz not null,
    tenant text not null,
    thread_id text not null,
    id text not null
);
insert into unexamined_questions (asked_at, tenant, thread_id, id)
select asked_at, tenant, thread_id, id from questions where not is_examined;
call guard_by_tenant('unexamined_questions');
alter table questions drop column is_examined;

-- From little-endian half floats to signed bytes, as `encode_vectors` in insights/projections.py
-- writes them. A half float has a sign bit, five bits of exponent and ten of fraction.
update questions set vector = (
    select decode(string_agg(lpad(to_hex(scaled & 255), 2, '0'), '' order by at), 'hex')
    from (
        select at, round(127 * value / greatest(max(abs(value)) over (), 1))::integer as scaled
        from generate_series(0, length(vector) - 2, 2) as at,
            lateral (select get_byte(vector, at) | (get_byte(vector, at + 1) << 8)) as half (bits),
            lateral (select (bits >> 10) & 31, bits & 1023) as parts (exponent, fraction),
            lateral (
                select (1 - 2 * (bits >> 15)) * case exponent
                    when 0 then 2 * fraction else (1024 + fraction) * 2 ^ exponent end
            ) as decoded (value)
    ) as dimensions)
where vector is not null;
