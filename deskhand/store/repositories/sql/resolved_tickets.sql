-- name: any
select exists (select from resolved_tickets where tenant = %s and encoder = %s);

-- name: enable_iterative_scan
-- Otherwise the index stops at its first candidates, which may all be another tenant's.
select set_config('hnsw.iterative_scan', 'strict_order', true);

-- name: similar
select place, thread_id, intent, team, similarity
from unnest(%(vectors)s::text[]) with ordinality as asked (vector, place), lateral (
    select thread_id, intent, team, -(embedding <#> asked.vector::vector) as similarity
    from resolved_tickets
    where tenant = %(tenant)s and encoder = %(encoder)s and vector_dims(embedding) = {size}
    order by embedding::vector({size}) <#> asked.vector::vector({size})
    limit %(limit)s
) as nearest
order by place, similarity desc, thread_id;

-- name: add
insert into resolved_tickets (tenant, thread_id, customer_id, intent, team, encoder, embedding)
values (%(tenant)s, %(thread_id)s, %(customer_id)s, %(intent)s, %(team)s, %(encoder)s,
        %(vector)s::vector)
on conflict (tenant, thread_id) do update
set (customer_id, intent, team, encoder, embedding) =
    (excluded.customer_id, excluded.intent, excluded.team, excluded.encoder, excluded.embedding);
