-- name: save
insert into queue
select tenant, thread_id, title, customer, status, needs_person, team, assignee, intent, reason,
    priority, due, coalesce(written_at, now()), labels, words
from json_populate_recordset(null::queue, %s::json)
order by tenant, thread_id
on conflict (tenant, thread_id) do update
set (title, customer, status, needs_person, team, assignee, intent, reason, priority, due,
        written_at, labels) =
    (excluded.title, excluded.customer, excluded.status, excluded.needs_person, excluded.team,
        excluded.assignee, excluded.intent, excluded.reason, excluded.priority, excluded.due,
        excluded.written_at, excluded.labels),
    -- Earlier messages stay searchable, newest first.
    words = case when starts_with(queue.words, excluded.words) then queue.words
        else left(excluded.words || ' ' || queue.words, 6000) end;

-- name: matching
from queue
where tenant = %(tenant)s
    and (%(teams)s::text[] is null or team = any(%(teams)s::text[]))
    and case when %(status)s::text is null then needs_person
        when %(status)s::text = 'all' then true else status = %(status)s::text end
    and (%(team)s::text is null or team = %(team)s::text)
    and (%(intent)s::text is null or intent = %(intent)s::text)
    and (%(reason)s::text is null or reason = %(reason)s::text)
    and (%(words)s::text[] = '{}' or (
        strpos(words, (%(words)s::text[])[1]) > 0
        and not exists (
            select from unnest(%(words)s::text[]) as word where strpos(words, word) = 0)))

-- name: page
select thread_id, title, customer, status, needs_person, team, assignee, intent, reason, priority,
    due, written_at, labels
{matching}
order by due, written_at desc, thread_id offset %(offset)s limit %(limit)s;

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
