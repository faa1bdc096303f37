-- name: identities
-- Only a record or a verified sender ties an id to an address. Anyone can claim either.
with senders as (
    select body #> '{data,customer}' as sender from events
    where tenant = %(tenant)s and topic = 'tickets' and strpos(lower(body::text), %(spelled)s) > 0
    union all
    select events #> '{0,data,customer}' from trials
    where tenant = %(tenant)s and strpos(lower(events::text), %(spelled)s) > 0
), contexts as (
    select body -> 'data' as context from events
    where tenant = %(tenant)s and topic = 'contexts' and strpos(lower(body::text), %(spelled)s) > 0
    union all
    select event -> 'data' from trials, json_array_elements(events) as event
    where tenant = %(tenant)s and strpos(lower(events::text), %(spelled)s) > 0
)
select distinct id, lower(trim(address)), person::jsonb from (
    select customer_id, email, body -> 'values'
    from records where tenant = %(tenant)s and kind = 'customers'
    union all
    select sender ->> 'id', sender ->> 'email', sender from senders
    where sender ->> 'verified' = 'true'
    union all
    select context #>> '{profile,customer_id}', context #>> '{profile,record,values,email}',
        context #> '{profile,record,values}'
    from contexts
) as known (id, address, person)
where id = %(name)s or lower(trim(address)) = lower(%(name)s)
    or (strpos(id, '@') > 0 and lower(id) = lower(%(name)s));

-- name: addresses_as_ids
-- Many systems know a customer by address, in whatever letter case it was typed.
select distinct id from (
    select customer_id from records where tenant = %(tenant)s
    union all
    select customer_id from log_lines where tenant = %(tenant)s
    union all
    select body #>> '{data,customer,id}' from events where tenant = %(tenant)s and topic = 'tickets'
    union all
    select events #>> '{0,data,customer,id}' from trials where tenant = %(tenant)s
    union all
    select substr(name, length('customer:') + 1) from documents, unnest(audience) as name
    where tenant = %(tenant)s and starts_with(name, 'customer:')
) as known (id)
where lower(id) = any(%(addresses)s);

-- name: messages
select thread_id, id, body -> 'data', stored_state(conversations), (
    select first.body #> '{data,customer}' from events as first
    where (first.tenant, first.thread_id, first.topic) = (events.tenant, events.thread_id, 'tickets')
    -- Not by the index on seq, which would read every ticket before this thread's.
    order by first.seq + 0 limit 1)
from events left join conversations using (tenant, thread_id)
where tenant = %(tenant)s and topic = 'tickets' and xact >= %(since)s::xid8 and (
    body #>> '{data,customer,id}' = any(%(ids)s)
    or lower(body #>> '{data,customer,email}') = any(%(addresses)s));

-- name: dry_runs
select thread_id, events #>> '{0,id}', events #> '{0,data}' from trials
where tenant = %(tenant)s and (
    events #>> '{0,data,customer,id}' = any(%(ids)s)
    or lower(events #>> '{0,data,customer,email}') = any(%(addresses)s));

-- name: misdirected_reviews
-- A review that named a message, not its thread, was refused under that name.
select distinct thread_id from events
where tenant = %(tenant)s and topic = 'reviews' and thread_id = any(%(ticket_ids)s)
    and not exists (
        select from events as own
        where (own.tenant, own.thread_id, own.topic) = (events.tenant, events.thread_id, 'tickets'));

-- name: unreadable
select thread_id, body #>> '{data,original}' from events
where tenant = %(tenant)s and topic = 'dead-letters' and cause is null and xact >= %(since)s::xid8;

-- name: all_messages
select thread_id, case when topic <> 'dead-letters' then body -> 'data' end,
    body #>> '{data,original}'
from events
where tenant = %s and (topic in ('tickets', 'reviews') or (topic = 'dead-letters' and cause is null));

-- name: details
-- Every value that a record of theirs has had, whether it was imported or came from a live source.
select distinct value #>> '{}' from (
    select body -> 'values' from records
    where tenant = %(tenant)s and kind = 'customers' and customer_id = any(%(ids)s)
    union all
    select body #> '{data,profile,record,values}' from events
    where tenant = %(tenant)s and topic = 'contexts' and thread_id = any(%(threads)s)
        and body #>> '{data,profile,customer_id}' = any(%(ids)s)
) as known (columns), jsonb_path_query(columns::jsonb, 'strict $.**') as value
where jsonb_typeof(value) in ('string', 'number');

-- name: tagged_addresses
-- Each address with a +tag, and who has used it. A `customers` record makes its id an account.
select distinct lower(trim(address)), id, person::jsonb, is_account from (
    select email, customer_id, body -> 'values', true from records
    where tenant = %(tenant)s and kind = 'customers'
    union all
    select customer_id, customer_id, null, kind = 'customers' from records where tenant = %(tenant)s
    union all
    select customer_id, null, null, false from log_lines where tenant = %(tenant)s
    union all
    select address, sender ->> 'id', sender, false from (
        select body #> '{data,customer}' from events where tenant = %(tenant)s and topic = 'tickets'
        union all
        select events #> '{0,data,customer}' from trials where tenant = %(tenant)s
    ) as senders (sender), unnest(array[sender ->> 'email', sender ->> 'id']) as address
) as used (address, id, person, is_account)
where address like '%%+%%@%%'
    and regexp_replace(lower(trim(address)), '\+[^@]*@', '@') = any(%(addresses)s);

-- name: conversation_messages
select body -> 'data' from events where tenant = %s and thread_id = %s and topic = 'tickets';

-- name: has_events
select exists (select from events where tenant = %s and thread_id = %s);
