-- name: save
insert into queue (tenant, thread_id, title, customer, status, needs_person, team, assignee, intent,
    reason, priority, due, written_at, labels, snoozed_until, words, record_name)
select tenant, thread_id, title, customer, status, needs_person, team, assignee, intent, reason,
    priority, due, coalesce(written_at, now()), labels, snoozed_until,
    with_words(unaccented(words), entry ->> 'said'), entry ->> 'name'
from json_array_elements(%s::json) as given (entry), json_populate_record(null::queue, entry)
order by tenant, thread_id
on conflict (tenant, thread_id) do update
set (title, customer, status, needs_person, team, assignee, intent, reason, priority, due,
        written_at, labels, snoozed_until) =
    (excluded.title, excluded.customer, excluded.status, excluded.needs_person, excluded.team,
        excluded.assignee, excluded.intent, excluded.reason, excluded.priority, excluded.due,
        excluded.written_at, excluded.labels, excluded.snoozed_until);

-- name: add_words
-- The rows are locked in the order that `save` takes them in, so that two workers cannot deadlock.
with given as (
    select tenant, thread_id, said, name
    from json_to_recordset(%s::json) as given (tenant text, thread_id text, said text, name text)
    join queue using (tenant, thread_id)
    order by tenant, thread_id for update of queue
)
update queue
set words = with_words(words, said), record_name = coalesce(name, record_name)
from given where (queue.tenant, queue.thread_id) = (given.tenant, given.thread_id);

-- name: matching
from queue
where tenant = %(tenant)s
    and (%(teams)s::text[] is null or team = any(%(teams)s::text[]))
    and case when %(status)s::text = 'all' then true
        when %(status)s::text = 'snoozed' then needs_person and snoozed_until > %(now)s
        else (snoozed_until is null or snoozed_until <= %(now)s)
            and case when %(status)s::text is null then needs_person
                else status = %(status)s::text end end
    and (not %(mine)s or assignee = %(name)s)
    and (%(team)s::text is null or team = %(team)s::text)
    and (%(intent)s::text is null or intent = %(intent)s::text)
    and (%(reason)s::text is null or reason = %(reason)s::text)
    -- Row-level security keeps Postgres from using a text index, so the words are scanned.
    and (%(words)s::text[] = '{}' or (
        strpos(words, unaccented((%(words)s::text[])[1])) > 0
        and not exists (
            select from unnest(array(select unaccented(unnest(%(words)s::text[])))) as word
            where strpos(words, word) = 0)))

-- name: soonest_first
due, written_at desc, thread_id

-- name: newest_first
written_at desc, thread_id

-- name: page
select thread_id, title, coalesce(record_name, customer), status, needs_person, team, assignee,
    intent, reason, priority, due, written_at, labels, snoozed_until
{matching}
order by {order} offset %(offset)s limit %(limit)s;

-- name: count
select count(*) from (select {matching} limit %(limit)s) as found;

-- name: reasons
-- Steps through the index from one reason to the next, instead of reading every row.
with recursive found (reason) as (
    select min(reason) from queue where tenant = %(tenant)s and reason is not null
    union all
    select (select min(reason) from queue where tenant = %(tenant)s and reason > found.reason)
    from found where reason is not null
)
select reason from found;
