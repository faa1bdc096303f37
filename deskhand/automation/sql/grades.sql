-- name: record
insert into grades (
    tenant, action_id, kind, intent, confidence, basis, is_wrong, was_automatic, is_complaint)
values (%s, %s, %s, %s, %s, %s, %s, %s, %s)
on conflict (tenant, action_id) do update
set is_wrong = excluded.is_wrong, is_complaint = excluded.is_complaint, alarm = null, seq = default
where grades.is_wrong <> excluded.is_wrong and not grades.is_complaint;

-- name: newest
select max(seq) from grades where tenant = %(tenant)s and kind = %(kind)s;

-- name: observations
select basis, intent, confidence, is_wrong, not was_automatic, alarm from grades
where tenant = %(tenant)s and kind = %(kind)s and basis = any(%(bases)s)
    and (not was_automatic or alarm is not null)
order by seq desc limit %(limit)s;

-- name: earned_on_page
select stored_event(events) from events
where seq = any(%(seqs)s::bigint[]) and body #>> '{data,grant,why}' in ('earned', 'sample')
order by xact, seq;

-- name: note_earned
insert into earned_actions (tenant, action_id, kind, intent, basis, is_sample, granted_at)
values (%s, %s, %s, %s, %s, %s, %s)
on conflict do nothing;

-- name: unsampled
-- A correction that came before the latest alarm has had its effect.
select action_id, earned.intent, coalesce(is_wrong and grades.seq > (
    select coalesce(max(seq), 0) from grades
    where tenant = %(tenant)s and kind = %(kind)s and alarm is not null
), false)
from earned_actions earned left join grades using (tenant, action_id)
where tenant = %(tenant)s and earned.kind = %(kind)s and not is_sample
    and earned.basis = any(%(bases)s)
order by earned.seq desc limit %(limit)s;

-- name: raise_alarm
update grades set alarm = %s, seq = default where tenant = %s and action_id = %s and alarm is null;

-- name: unreviewed_samples
select count(*) from (
    select tenant, action_id from earned_actions
    where tenant = %(tenant)s and kind = %(kind)s and is_sample and granted_at < %(before)s
    order by seq desc limit %(limit)s
) latest left join grades using (tenant, action_id)
where grades.seq is null;

-- name: forget_earned
delete from earned_actions where (tenant, action_id) in (
    select tenant, action_id from (
        select tenant, action_id, is_sample, granted_at,
            row_number() over (partition by tenant, kind, is_sample order by seq desc) as place
        from earned_actions
    ) ranked
    where place > %(kept)s and (not is_sample or granted_at < %(before)s)
        and try_exclude_erasure(tenant)
);
