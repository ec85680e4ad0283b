%!test  # A sparse product, the transpose's, and a sparse column as the vector.
%! A = sprandn(300, 170, 0.05);
%! [x, y] = deal(randn(170, 1), randn(300, 1));
%! assert(ridge.matvec(A, x), A * x, 1e-13);
%! assert(ridge.matvec(A, y, 'Transpose', true), A.' * y, 1e-13);
%! assert(ridge.matvec(A, A(1, :)), full(A * A(1, :).'), 1e-13);

%!assert(ridge.matvec(sparse([true false; true true]), [1 10]), [1; 11])
%!assert(ridge.matvec(sparse(2, 3), [1 Inf 3]), [0; 0])
%!error <complex> ridge.matvec(sparse(1i), 1)

%!test  # Both methods, on a sparse matrix and a full one.
%! [A, b] = deal(gallery('poisson', 8), randn(64, 1));
%! [x, info] = ridge.solve(A, b, 'Tolerance', 1e-12);
%! assert(x, A \ b, 1e-10);
%! assert(info.converged && info.residual <= 1e-12);
%! [~, again] = ridge.solve(full(A), b, 'Guess', x);
%! assert(again.iterations, 0);
%! A(1, 2) = 0;
%! assert(ridge.solve(A, b, 'Method', 'bicgstab', 'Type', 'single'), single(A \ b), 1e-5);

%!error <a\[0\]\[1\] is 5 but a\[1\]\[0\] is 0, counting from 0.*bicgstab> ridge.solve(sparse([9 5; 0 9]), [1 1])
%!error id=ridge:convergence ridge.solve(gallery('poisson', 5), 1:25, 'MaxIterations', 2)
%!error <length 3> ridge.solve(speye(2), [1 1], 'Guess', 1:3)
