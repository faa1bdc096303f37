-- name: record
-- A passage that a person sent was right, whatever became of the draft before or after.
insert into answer_outcomes (tenant, message, basis, confidence, was_draft, is_right)
values (%(tenant)s, %(message)s, %(basis)s, %(confidence)s, %(was_draft)s, %(is_right)s)
on conflict (tenant, message) do update set is_right = true where excluded.is_right;

-- name: remove_oldest
delete from answer_outcomes where tenant = %(tenant)s and seq <= (
    select seq from answer_outcomes where tenant = %(tenant)s
    order by seq desc offset %(kept)s limit 1);

-- name: outcomes
select message, confidence, was_draft, is_right from answer_outcomes
where tenant = %s and basis = %s order by seq;
