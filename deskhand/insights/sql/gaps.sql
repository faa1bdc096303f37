-- name: unanswered
-- It is shown on one line, where a subject would run into the text.
select thread_id, id, asked_at, replace(left(text, 400), E'\n\n', ' – '), decision, encoder, vector
from questions join queue using (tenant, thread_id)
where tenant = %(tenant)s and is_unanswered and answered_by is null
    and asked_at >= %(since)s and vector is not null
    and (%(teams)s::text[] is null or team = any(%(teams)s))
order by asked_at desc, thread_id, id limit %(limit)s;

-- name: decide
update questions set decision = %(decision)s
from unnest(%(threads)s::text[], %(ids)s::text[]) as chosen (thread_id, id)
where tenant = %(tenant)s and (questions.thread_id, questions.id) = (chosen.thread_id, chosen.id);

-- name: answered_now
select answered_by, thread_id, id, replace(left(text, 400), E'\n\n', ' – '), assignee,
    status in ('escalated', 'with_agent', 'open')
from questions join queue using (tenant, thread_id)
where tenant = %(tenant)s and is_unanswered and answered_by is not null and asked_at >= %(since)s
    and (%(doc)s::text is null or answered_by = %(doc)s)
    and (%(teams)s::text[] is null or team = any(%(teams)s))
order by asked_at, thread_id, id;

-- name: to_check
-- Those that a doc had answered come first, since that doc may be gone.
select tenant, thread_id, id, asked_at, checked_in, answered_by, vector
from questions join tenants using (tenant)
where is_unanswered and encoder = %(encoder)s and docs_revision > coalesce(checked_in, 0)
    and (%(tenant)s::text is null or tenant = %(tenant)s) and try_exclude_erasure(tenant)
order by tenant, answered_by is null, asked_at desc limit %(limit)s;

-- name: revision_times
-- A doc that was stored just before a ticket came may not have been searched for it.
select added_in, min(added_at) + interval '1 minute' from documents
where tenant = %s and removed_at is null group by added_in;

-- name: save_check
update questions set checked_in = %(revision)s, answered_by = %(doc)s
where (tenant, thread_id, id) = (%(tenant)s, %(thread_id)s, %(id)s)
    and coalesce(checked_in, 0) <= %(revision)s;

-- name: unchecked
select count(*) from questions join tenants using (tenant) join queue using (tenant, thread_id)
where tenant = %(tenant)s and is_unanswered and docs_revision > coalesce(checked_in, 0)
    and (%(teams)s::text[] is null or team = any(%(teams)s));

-- name: conflicts
select count(*), max(stored_at), (array_agg(conflict order by stored_at desc))[1],
    (array_agg(thread_id order by stored_at desc))[1]
from doc_conflicts join queue using (tenant, thread_id)
where tenant = %(tenant)s and met_at >= %(since)s
    and (%(teams)s::text[] is null or team = any(%(teams)s))
group by docs order by count(*) desc, docs;

-- name: reviews
select doc_id, doc_version, count(*), count(*) filter (where finding = 'rejected'),
    count(*) filter (where finding in ('edited', 'replaced')),
    (array_agg(array[thread_id, left(doc_reviews.reason, 200)] order by reviewed_at desc)
        filter (where finding = 'rejected'))[:%(examples)s]
from doc_reviews join queue using (tenant, thread_id)
where tenant = %(tenant)s and reviewed_at >= %(since)s
    and (%(teams)s::text[] is null or team = any(%(teams)s))
group by doc_id, doc_version order by 4 desc, 3, doc_id;

-- name: docs
select version, added_at, info from documents
where tenant = %(tenant)s and id = any(%(ids)s) and removed_at is null;

-- name: complaints
select doc_id, doc_version, count(*) from doc_complaints
where tenant = %(tenant)s and complained_at >= %(since)s
    and (%(teams)s::text[] is null or team = any(%(teams)s))
    and (%(team)s::text is null or team = %(team)s)
    and (%(intent)s::text is null or intent = %(intent)s)
group by doc_id, doc_version order by 3 desc, doc_id;
