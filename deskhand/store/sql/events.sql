-- name: append
with added as (
    insert into events
        (tenant, id, topic, thread_id, ticket_id, cause, body, due_at, packed, base, quotations)
    select tenant, id, topic, thread_id, ticket_id, cause, body::json, due_at, packed, base,
        string_to_array(quotations, ',')::uuid[]
    from unnest(
        %(tenant)b::text[], %(id)b::text[], %(topic)b::text[], %(thread_id)b::text[],
        %(ticket_id)b::text[], %(cause)b::text[], %(body)b::text[], %(due_at)b::timestamptz[],
        %(packed)b::bytea[], %(base)b::bigint[], %(quotations)b::text[]
    ) with ordinality as given (
        tenant, id, topic, thread_id, ticket_id, cause, body, due_at, packed, base, quotations, place)
    where case
        when %(are_outputs)s then true
        when topic = 'dead-letters' and is_buried(tenant, 'letter', body::json #>> '{data,original}')
            then false
        else not is_event_erased(tenant, topic, id, thread_id)
    end
    order by place
    on conflict (tenant, id) do nothing
    returning seq, due_at, topic, tenant, id
), pending as (
    insert into pending_events (seq, due_at, topic, tenant)
    select seq, due_at, topic, tenant from added
    where (tenant, id) in (
        select tenant, id
        from unnest(%(tenant)b::text[], %(id)b::text[], %(is_pending)b::boolean[])
            as given (tenant, id, is_pending)
        where is_pending)
), unsent as (
    insert into unsent_events (seq, tenant)
    select seq, tenant from added where topic = any(%(unsent_topics)b::text[])
)
select tenant, id from added;

-- name: save_quotations
-- In one order, so that two workers with the same new ones cannot deadlock.
insert into quotations (tenant, digest, evidence)
select tenant, digest::uuid, evidence::json
from unnest(%b::text[], %b::text[], %b::text[]) as given (tenant, digest, evidence)
order by tenant, digest
on conflict do nothing;

-- name: stored_inputs
-- An event that has been erased has no `seq`, and counts as handled.
select tenant, id, coalesce(is_pending, false), stored.topic, due_at, seq, base, packed_base
from unnest(%(tenant)s::text[], %(id)s::text[], %(topic)s::text[], %(thread_id)s::text[])
    as wanted (tenant, id, topic, thread_id)
left join lateral (
    select topic, due_at, seq, coalesce(base, seq) as base,
        case when base is not null and topic = any(%(passing_base_on)s) then packed_event(base)
            when base is null and topic = any(%(bases)s) then packed end as packed_base,
        (select true from pending_events as pending
            where (pending.topic, pending.tenant, pending.due_at, pending.seq)
                = (events.topic, events.tenant, events.due_at, events.seq)) as is_pending
    from events where (events.tenant, events.id) = (wanted.tenant, wanted.id) limit 1
) as stored on true
where case when seq is null then is_event_erased(tenant, wanted.topic, id, thread_id) else true end;

-- name: is_erased
select is_event_erased(%s, %s, %s, %s);

-- name: claim
delete from pending_events as pending
using unnest(%(topic)b::text[], %(tenant)b::text[], %(due_at)b::timestamptz[], %(seq)b::bigint[])
    as wanted (topic, tenant, due_at, seq)
where (pending.topic, pending.tenant, pending.due_at, pending.seq)
    = (wanted.topic, wanted.tenant, wanted.due_at, wanted.seq);

-- name: save_witnesses
update events set witness = wanted.witness::json, packed_witness = wanted.packed
from unnest(%(tenant)b::text[], %(id)b::text[], %(witness)b::text[], %(packed)b::bytea[])
    as wanted (tenant, id, witness, packed)
where (events.tenant, events.id) = (wanted.tenant, wanted.id);

-- name: mark_sent
delete from unsent_events where seq = any(array(
    select seq from events join unnest(%s::text[], %s::text[]) as wanted (tenant, id) using (tenant, id)));

-- name: find
select stored_event(events) from events
join unnest(%s::text[], %s::text[]) as wanted (tenant, id) using (tenant, id);

-- name: unsent_outputs
select stored_event(events) from events
join unnest(%(tenant)s::text[], %(thread_id)s::text[], %(id)s::text[])
    as wanted (tenant, thread_id, cause) using (tenant, thread_id, cause)
where is_unsent(events) order by seq;

-- name: unsent_before
select stored_event(events) from events
join unnest(%(tenants)s::text[], %(threads)s::text[])
    as wanted (tenant, thread_id) using (tenant, thread_id)
where is_unsent(events) and topic = any(%(topics)s) and id <> all(%(ids)s) and seq < (
    select max(seq) from events as own
    where (own.tenant, own.thread_id) = (events.tenant, events.thread_id) and own.id = any(%(ids)s))
order by seq;

-- name: follow_indexes
-- Under row security Postgres expects a row or two, and would sort a whole backlog for its first few.
select set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true);

-- name: unsent_since
select stored from unsent_events, lateral (
    select stored_event(events) as stored from events
    where seq = unsent_events.seq and stored_at < now() - %s limit 1
) as old
order by seq limit %s;

-- name: pending
select (select stored_event(events) from events where seq = due.seq) from (
    select due_at, seq
    from unnest(%(topics)s::text[]) as wanted (topic), pending_tenants(topic) as head, lateral (
        select due_at, seq from pending_events
        where topic = wanted.topic and tenant = head.tenant and due_at <= %(due)s
        order by due_at, seq limit %(limit)s
    ) as oldest
    order by due_at, seq limit %(limit)s
) as due
order by due_at, seq;

-- name: conversations
select tenant, thread_id, version, stored_state(conversations) from conversations
join unnest(%s::text[], %s::text[]) as wanted (tenant, thread_id) using (tenant, thread_id);

-- name: save_conversations
insert into conversations (tenant, thread_id, version, state, packed)
select tenant, thread_id, version, state::json, packed
from unnest(
    %(tenant)b::text[], %(thread_id)b::text[], %(version)b::integer[], %(state)b::text[],
    %(packed)b::bytea[]
) as given (tenant, thread_id, version, state, packed)
order by tenant, thread_id
on conflict (tenant, thread_id) do update
set (version, state, packed) = (excluded.version, excluded.state, excluded.packed)
where conversations.version = excluded.version - 1
-- False if a later version had to be inserted: the conversation was erased after it was read.
returning version = 1 or xmax::text <> '0';

-- name: log_horizon
select log_horizon()::text;

-- name: events_after
select xact::text as position, seq, tenant, thread_id,
    case when %(with_events)s then stored_event(events) end
from events
where (xact, seq) > (%(xact)s::xid8, %(seq)s)
    and xact < %(horizon)s::xid8 and topic = any(%(topics)s)
order by xact, seq limit %(size)s;

-- name: thread_events
select stored_event(events), stored_at from events
where tenant = %(tenant)s and thread_id = coalesce(
    (select thread_id from events where tenant = %(tenant)s and ticket_id = %(id)s limit 1),
    %(id)s)
order by seq;

-- name: thread
select stored_event(events) from events where tenant = %s and thread_id = %s order by seq;

-- name: dry_run_events
select events, ran_at from trials
where tenant = %(tenant)s and (ticket_id = %(id)s or thread_id = %(id)s)
order by ran_at;

-- name: save_dry_run
insert into trials (tenant, ticket_id, thread_id, events, ran_at)
values (%s, %s, %s, %s::json, clock_timestamp())
on conflict (tenant, ticket_id) do update
set (thread_id, events, ran_at) = (excluded.thread_id, excluded.events, excluded.ran_at);

-- name: expire_dry_runs
delete from trials where ran_at < now() - interval '7 days' and try_exclude_erasure(tenant);

-- name: save_workspace
insert into workspaces (version, files) values (%s, %s::json) on conflict do nothing;

-- name: add_projection
insert into followers (name)
select %(name)s where not exists (select from followers where name = %(name)s)
on conflict do nothing;

-- name: lock_projection
select xact::text, seq from followers where name = %s for update skip locked;

-- name: advance_projection
update followers set xact = %s::xid8, seq = %s where name = %s;

-- name: known_tenants
select name from unnest(%s::text[]) as given (name)
where exists (select from documents where tenant = given.name)
    or exists (select from records where tenant = given.name)
    or exists (select from accounts where tenant = given.name);
