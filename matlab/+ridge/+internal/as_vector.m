function x = as_vector(name, x)
% As as_array, but a sparse vector becomes full, as a column of a sparse matrix needs to.
if issparse(x) && isvector(x)
    x = full(x);
end
x = ridge.internal.as_array(name, x, 2);
end
