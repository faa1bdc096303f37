-- name: append
insert into events
    (tenant, id, topic, thread_id, ticket_id, cause, body, due_at, pending, unsent, witness,
        packed, packed_witness, quotations)
select tenant, id, topic, thread_id, ticket_id, cause, body::json, due_at, pending, unsent,
    witness::json, packed, packed_witness, string_to_array(quotations, ',')::uuid[]
from unnest(
    %(tenant)b::text[], %(id)b::text[], %(topic)b::text[], %(thread_id)b::text[],
    %(ticket_id)b::text[], %(cause)b::text[], %(body)b::text[], %(due_at)b::timestamptz[],
    %(pending)b::boolean[], %(unsent)b::boolean[], %(witness)b::text[], %(is_output)b::boolean[],
    %(packed)b::bytea[], %(packed_witness)b::bytea[], %(quotations)b::text[]
) with ordinality as given (
    tenant, id, topic, thread_id, ticket_id, cause, body, due_at, pending, unsent, witness,
    is_output, packed, packed_witness, quotations, place)
where case
    when is_output then true
    when topic = 'dead-letters' and is_buried(tenant, 'letter', body::json #>> '{data,original}')
        then false
    else not is_event_erased(tenant, topic, id, thread_id)
end
order by place
on conflict (tenant, id) do nothing
returning tenant, id;

-- name: save_quotations
-- In one order, so that two workers with the same new ones cannot deadlock.
insert into quotations (tenant, digest, evidence)
select tenant, digest::uuid, evidence::json
from unnest(%b::text[], %b::text[], %b::text[]) as given (tenant, digest, evidence)
order by tenant, digest
on conflict do nothing;

-- name: pending_flags
-- An event that has been erased counts as handled.
select tenant, id, coalesce(pending, false)
from unnest(%(tenant)s::text[], %(id)s::text[], %(topic)s::text[], %(thread_id)s::text[])
    as wanted (tenant, id, topic, thread_id)
left join lateral (
    select pending from events where (events.tenant, events.id) = (wanted.tenant, wanted.id) limit 1
) as stored on true
where case when pending is null then is_event_erased(tenant, topic, id, thread_id) else true end;

-- name: is_erased
select is_event_erased(%s, %s, %s, %s);

-- name: claim
update events set pending = false, witness = wanted.witness::json, packed_witness = wanted.packed
from unnest(%b::text[], %b::text[], %b::text[], %b::bytea[])
    as wanted (tenant, id, witness, packed)
where (events.tenant, events.id) = (wanted.tenant, wanted.id) and pending;

-- name: mark_sent
update events set unsent = false
from unnest(%s::text[], %s::text[]) as wanted (tenant, id)
where (events.tenant, events.id) = (wanted.tenant, wanted.id);

-- name: find
select stored_event(events) from events
join unnest(%s::text[], %s::text[]) as wanted (tenant, id) using (tenant, id);

-- name: unsent_outputs
select stored_event(events) from events
join unnest(%s::text[], %s::text[]) as wanted (tenant, cause) using (tenant, cause)
where unsent order by seq;

-- name: unsent_before
select stored_event(events) from events
join unnest(%(tenants)s::text[], %(threads)s::text[])
    as wanted (tenant, thread_id) using (tenant, thread_id)
where unsent and topic = any(%(topics)s) and id <> all(%(ids)s) and seq < (
    select max(seq) from events as own
    where (own.tenant, own.thread_id) = (events.tenant, events.thread_id) and own.id = any(%(ids)s))
order by seq;

-- name: unsent_since
select stored_event(events) from events where unsent and stored_at < now() - %s order by seq limit %s;

-- name: pending
select body from unnest(%(topics)s::text[]) as wanted (topic), lateral (
    select stored_event(events) as body, due_at, seq from events
    where pending and events.topic = wanted.topic and due_at <= %(due)s
    order by due_at, seq limit %(limit)s
) as oldest
order by due_at, seq limit %(limit)s;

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
order by xact, seq limit 500;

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
