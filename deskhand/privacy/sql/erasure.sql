-- name: tables_with
select relname::text from pg_class join pg_attribute on attrelid = pg_class.oid
where relnamespace = 'deskhand'::regnamespace and relkind = 'r' and attname = %s
order by relname;

-- name: set_lock_timeout
select set_config('lock_timeout', %s, true);

-- name: lock
select pg_advisory_xact_lock(hashtext('deskhand.erasure'), hashtext(%s));

-- name: disable_timeout
select set_config('statement_timeout', '0', true);

-- name: add_tombstones
insert into tombstones (tenant, mark)
select %(tenant)s, tombstone(%(kind)s, name) from unnest(%(names)s::text[]) as given (name)
on conflict do nothing;

-- name: add_customer_tombstones
insert into tombstones (tenant, mark, erased_at)
select %(tenant)s, tombstone('customer', id), %(now)s from unnest(%(ids)s::text[]) as given (id)
on conflict (tenant, mark) do update set erased_at = excluded.erased_at;

-- name: events_of_threads
select seq from events where tenant = %(tenant)s and thread_id = any(%(threads)s);

-- name: events_caused_by
with recursive caused as (
    select seq, id, thread_id from events where tenant = %(tenant)s and id = any(%(messages)s)
    union
    select events.seq, events.id, events.thread_id from caused join events
        on (events.tenant, events.thread_id, events.cause) = (%(tenant)s, caused.thread_id, caused.id)
)
select seq from caused;

-- name: remove_events
-- A stage's output is stored before it is published, so its thread's tombstone is enough for it.
with removed as (
    delete from events where tenant = %(tenant)s and seq = any(%(events)s)
    returning seq, id, topic, thread_id, cause, body, due_at
), pending as (
    delete from pending_events
    where tenant = %(tenant)s and (topic, due_at, seq) in (select topic, due_at, seq from removed)
), unsent as (
    delete from unsent_events where tenant = %(tenant)s and seq = any(%(events)s)
), buried as (
    insert into tombstones (tenant, mark)
    select %(tenant)s, mark from (
        select tombstone('thread', thread_id) from removed
        union select tombstone('event', id) from removed
            where topic in ('tickets', 'reviews', 'actions.undelivered')
        union select tombstone('letter', body #>> '{data,original}') from removed
            where topic = 'dead-letters' and cause is null
    ) as marks (mark)
    where mark is not null
    on conflict do nothing
), settled as (
    delete from settled_letters where tenant = %(tenant)s and id in (select id from removed)
)
select id, body #>> '{data,action,id}' from removed;

-- name: remove_by
delete from {table} where tenant = %s and {column} = any(%s);

-- name: add_row_tombstones
-- Their dates say that these are new, so the customer's own tombstone would not stop them.
insert into tombstones (tenant, mark)
select tenant, tombstone('record', version) from records
where tenant = %(tenant)s and customer_id = any(%(ids)s)
union
select tenant, tombstone('log line', body::text) from log_lines
where tenant = %(tenant)s and customer_id = any(%(ids)s) and time > %(now)s
on conflict do nothing;

-- name: remove_docs
delete from documents where tenant = %(tenant)s and audience <@ %(audiences)s::text[]
returning id, text;

-- name: doc_texts
select id, text from documents where tenant = %s and id = any(%s);

-- name: close_origins
-- With no audience at all, the folder's next sync would make its docs public.
update doc_origins set audience = '{internal}'
where tenant = %(tenant)s and audience <@ %(audiences)s::text[];

-- name: training_examples
select dataset, position, text from training_examples where tenant = %s;

-- name: remove_training_examples
delete from training_examples
using unnest(%s::text[], %s::integer[]) as theirs (set, place)
where tenant = %s and (dataset, position) = (set, place);

-- name: mark_tainted_models
-- With no base encoder the recipe fits no workspace, so its tuned encoder is not used again.
update intent_models set is_condemned = true,
    report = jsonb_set(report::jsonb, '{label_errors}', '[]')::json,
    base_encoder = case when dataset = any(%(datasets)s) and encoder <> base_encoder
        then '' else base_encoder end
where tenant = %(tenant)s and (
    dataset = any(%(datasets)s)
    or reviewed_until >= (
        select min(seq) from reviewed_examples
        where tenant = %(tenant)s and not held_out
            and (thread_id = any(%(threads)s) or customer_id = any(%(ids)s)))
    or exists (
        select from unnest(%(ids)s::text[] || %(addresses)s::text[]) as theirs (name)
        where is_buried(tenant, 'teacher', version || ' ' || name)));

-- name: tainted_models
select version, active, base_encoder = '' from intent_models
where tenant = %s and is_condemned order by version;

-- name: remove_models
with removed as (delete from intent_models where tenant = %s and is_condemned returning tenant, version)
insert into tombstones (tenant, mark) select tenant, tombstone('model', version::text) from removed
on conflict do nothing;

-- name: scrub_audit
update audit set about = '(erased)', detail = ''
where tenant = %(tenant)s and (
    about = any(%(names)s) or lower(about) = any(%(addresses)s)
    or concat(about, ' ', detail) ~* %(mention)s
    or string_to_array(detail, ', ') && array(select 'about: ' || unnest(%(names)s::text[])));

-- name: scrub_references
-- A stage's witness is changed just as its output is, so that the two still agree in a replay.
with tried as (
    update trials set events = regexp_replace(events::text, %(pattern)s, '"thread_id":"(erased)"', 'g')::json
    where tenant = %(tenant)s and events::text ~ %(pattern)s
)
update events
set body = regexp_replace(body::text, %(pattern)s, '"thread_id":"(erased)"', 'g')::json,
    witness = regexp_replace(witness::text, %(pattern)s, '"thread_id":"(erased)"', 'g')::json
where tenant = %(tenant)s and topic in ('intents', 'contexts')
    and concat(body, witness) ~ %(pattern)s;

-- name: old_conversations
-- Each page starts where the last one ended, so that one which must stay is met only once.
select written_at, tenant, thread_id from queue
where not needs_person and written_at < %(before)s
    and (written_at, tenant, thread_id) > (%(written_at)s, %(tenant)s::text, %(thread_id)s::text)
order by written_at, tenant, thread_id limit %(limit)s;

-- name: old_letters
select tenant, thread_id from settled_letters join events using (tenant, id)
where topic = 'dead-letters' and cause is null and due_at < %(before)s;

-- name: expired
select thread_id from (
    select tenant, thread_id from queue
    where tenant = %(tenant)s and thread_id = any(%(threads)s)
        and not needs_person and written_at < %(before)s
        and status in ('answered', 'resolved', 'open')
    union
    select tenant, thread_id from settled_letters join events using (tenant, id)
    where tenant = %(tenant)s and thread_id = any(%(threads)s) and cause is null
) as finished
where not exists (
        select from events where (events.tenant, events.thread_id) = (finished.tenant, finished.thread_id)
            -- Noticing that it is quiet, or that a deadline has passed, must not keep it for longer.
            and (is_pending(events) or is_unsent(events)
                or (due_at >= %(before)s
                    and topic not in ('timers.quiet', 'timers.deadlines', 'tickets.ended'))))
    and not exists (
        select from regression_cases as kept
        where (kept.tenant, kept.thread_id) = (finished.tenant, finished.thread_id))
    and not exists (
        select from calls
        where (calls.tenant, calls.thread_id) = (finished.tenant, finished.thread_id)
            and state = 'in_doubt')
    and not exists (
        select from dispatches
        where (dispatches.tenant, dispatches.thread_id) = (finished.tenant, finished.thread_id)
            and state in ('waiting', 'in_doubt'));

-- name: lock_conversations
select from conversations where tenant = %(tenant)s and thread_id = any(%(threads)s)
order by thread_id for update;

-- name: expired_events
-- A message that arrives just now stays, and opens the conversation anew.
select seq from events
where tenant = %(tenant)s and thread_id = any(%(threads)s) and not is_pending(events)
    and (due_at < %(before)s or topic in ('timers.quiet', 'timers.deadlines', 'tickets.ended'));

-- name: remove_responses
-- The claim stays, so that the call is not made again.
update calls set response = null
where tenant = %(tenant)s and thread_id = any(%(threads)s) and response is not null;

-- name: record_training_subjects
-- The example expires but the models trained on it stay, so a later erasure must be able to find them.
insert into tombstones (tenant, mark)
select distinct tenant, tombstone('teacher', version || ' ' || name)
from reviewed_examples join intent_models using (tenant),
    unnest(array[customer_id, lower(email)]) as theirs (name)
where tenant = %(tenant)s and thread_id = any(%(threads)s) and not held_out
    and reviewed_until >= seq and name is not null
on conflict do nothing;
