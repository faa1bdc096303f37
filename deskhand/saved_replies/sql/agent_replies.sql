-- name: events
select stored_event(events) from events
where tenant = %s and thread_id = %s and topic = any(%s) order by seq;

-- name: add
insert into agent_replies (tenant, thread_id, sender, question, text, id, message, sent_at)
values (%s, %s, %s, %s, %s, %s, %s, %s) on conflict do nothing;

-- name: unmatched
-- A reply that held no saved reply is looked at again once those have changed.
select tenant, changed_at from (
    select tenant, max(changed_at) as changed_at from saved_replies group by tenant
) as latest
where exists (
    select from agent_replies
    where tenant = latest.tenant and saved_reply is null and matched_at < changed_at);

-- name: to_match
select thread_id, id, text from agent_replies
where tenant = %s and saved_reply is null and matched_at < %s order by thread_id, id;

-- name: save_matches
update agent_replies set (saved_reply, matched_at) = (found.name, %(changed_at)s)
from unnest(%(threads)s::text[], %(ids)s::text[], %(names)s::text[]) as found (thread_id, id, name)
where (tenant, agent_replies.thread_id, agent_replies.id) = (%(tenant)s, found.thread_id, found.id)
    and saved_reply is null;

-- name: to_encode
select tenant, thread_id, id, question from agent_replies
where saved_reply is not null and encoder is distinct from %s and try_exclude_erasure(tenant)
order by tenant, thread_id, id limit 200;

-- name: save_vector
update agent_replies set (encoder, vector) = (%s, %s)
where (tenant, thread_id, id) = (%s, %s, %s) and try_exclude_erasure(tenant);

-- name: picks
select saved_reply, vector from agent_replies
where tenant = %s and saved_reply is not null and encoder = %s;

-- name: uses
select saved_reply, count(*) from agent_replies
where tenant = %s and saved_reply is not null group by saved_reply;

-- name: unsaved
select thread_id, sender, question, agent_replies.text, id, is_dismissed
from agent_replies join queue using (tenant, thread_id)
where tenant = %(tenant)s and saved_reply is null
    and (%(teams)s::text[] is null or team = any(%(teams)s))
order by sent_at desc, thread_id, id limit %(limit)s;

-- name: dismiss
update agent_replies set is_dismissed = true
from unnest(%s::text[], %s::text[]) as chosen (thread_id, id)
where (tenant, agent_replies.thread_id, agent_replies.id) = (%s, chosen.thread_id, chosen.id);

-- name: count_as_picks
update agent_replies set saved_reply = %s
from unnest(%s::text[], %s::text[]) as chosen (thread_id, id)
where (tenant, agent_replies.thread_id, agent_replies.id) = (%s, chosen.thread_id, chosen.id);

-- name: expire
delete from agent_replies using (
    select tenant, thread_id, id,
        row_number() over (partition by tenant, saved_reply is null order by sent_at desc) as age
    from agent_replies
) as ranked
where (agent_replies.tenant, agent_replies.thread_id, agent_replies.id)
    = (ranked.tenant, ranked.thread_id, ranked.id)
    and case when age > %s then try_exclude_erasure(ranked.tenant) end;
