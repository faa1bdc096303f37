-- name: events
select tenant, thread_id, stored_event(events), stored_at from events
join unnest(%s::text[], %s::text[]) as wanted (tenant, thread_id) using (tenant, thread_id)
where topic = any(%s) order by seq;

-- name: clear
-- A row that has not changed stays, so that it is not written again.
delete from {table} as kept
using unnest(%s::text[], %s::text[]) as redone (tenant, thread_id)
where (kept.tenant, kept.thread_id) = (redone.tenant, redone.thread_id)
    and kept::text not in (
        select given::text from json_populate_recordset(null::{table}, %s::json) as given);

-- name: fill
insert into {table} select * from json_populate_recordset(null::{table}, %s::json)
on conflict do nothing;

-- name: drop_questions
delete from questions
using unnest(%s::text[], %s::text[]) as redone (tenant, thread_id)
where (questions.tenant, questions.thread_id) = (redone.tenant, redone.thread_id)
    and (questions.tenant, questions.thread_id, id) not in (
        select tenant, thread_id, id from json_populate_recordset(null::questions, %s::json));

-- name: save_questions
with saved as (
    insert into questions (
        tenant, thread_id, id, asked_at, text, sender, customer_id, is_unanswered, is_out_of_scope)
    select tenant, thread_id, id, asked_at, text, sender, customer_id, is_unanswered, is_out_of_scope
    from json_populate_recordset(null::questions, %s::json) order by tenant, thread_id, id
    on conflict (tenant, thread_id, id) do update
    set is_unanswered = excluded.is_unanswered, is_out_of_scope = excluded.is_out_of_scope
    where (questions.is_unanswered, questions.is_out_of_scope)
        <> (excluded.is_unanswered, excluded.is_out_of_scope)
    returning tenant, thread_id, id, asked_at, xmax::text = '0' as is_new
)
insert into unexamined_questions (tenant, thread_id, id, asked_at)
select tenant, thread_id, id, asked_at from saved where is_new;

-- name: to_encode
-- Oldest first, so that no question is examined before those that show what is usual.
select tenant, thread_id, id, text from questions
where vector is null and try_exclude_erasure(tenant)
order by asked_at limit 200;

-- name: save_vector
update questions set encoder = %s, vector = %s
where (tenant, thread_id, id) = (%s, %s, %s) and try_exclude_erasure(tenant);

-- name: expire_questions
delete from questions
where asked_at < case
    when is_unanswered or is_out_of_scope then %(unanswered)s else %(answered)s end
    and try_exclude_erasure(tenant);

-- name: forget_vectors
update questions set encoder = null, vector = null where encoder <> %s and try_exclude_erasure(tenant);
