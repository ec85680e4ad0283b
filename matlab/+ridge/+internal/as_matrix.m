function A = as_matrix(A)
% As as_array, but a sparse matrix stays as it is.
if ~issparse(A)
    A = ridge.internal.as_array('A', A, 2);
end
end
