-- name: add
insert into regression_cases (tenant, thread_id, added_by) values (%s, %s, %s)
on conflict do nothing;

-- name: remove
delete from regression_cases where tenant = %s and thread_id = %s;

-- name: has
select from regression_cases where tenant = %s and thread_id = %s;

-- name: all
select thread_id, title, added_by, added_at from regression_cases
left join queue using (tenant, thread_id) where tenant = %s order by added_at;
