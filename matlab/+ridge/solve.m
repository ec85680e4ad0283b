function [x, info] = solve(A, b, varargin)
%RIDGE.SOLVE Solve a full or sparse linear system iteratively.
%   x = ridge.solve(A, b) solves A * x = b for a symmetric positive definite A, by conjugate
%   gradient with Jacobi scaling. Any other A raises ridge:data, and no convergence raises
%   ridge:convergence.
%
%   [x, info] = ridge.solve(...) gives the last iterate even without convergence. info has the
%   fields converged, iterations and residual, which is norm(b - A * x) / norm(b).
%
%   ridge.solve(A, b, NAME, VALUE, ...) takes these options:
%     'Method'         'cg', or 'bicgstab' for any square A.
%     'Tolerance'      The wanted residual. Default: 1e-8.
%     'MaxIterations'  Default: 10 times the order.
%     'Guess'          Where to start. Default: zeros.
%     'Type'           The class of x: 'double', the default, or 'single'.
%
%   Example:
%     [x, info] = ridge.solve(gallery('poisson', 30), ones(900, 1));
%
%   See also RIDGE.MATVEC, RIDGE.CONFIGURE.
if nargin < 2
    error('ridge:argument', 'the usage is ridge.solve(A, b, NAME, VALUE, ...)');
end
A = ridge.internal.as_matrix(A);
b = ridge.internal.as_vector('b', b);
options = ridge.internal.read_options(varargin, ...
    {'Method', 'Tolerance', 'MaxIterations', 'Guess', 'Type'});
if isempty(options.Type)
    options.Type = 'double';
end
options.Type = ridge.internal.match_word('Type', options.Type, {'single', 'double'});
options.Guess = cast(ridge.internal.as_array('Guess', options.Guess(:), 2), options.Type);
[x, result] = ridge.internal.ridgeline('solve', options, A, b);
info = struct('converged', result.outcome == 1, 'iterations', result.iterations, ...
              'residual', result.residual);
if ~info.converged && nargout < 2
    error('ridge:convergence', ...
          'no convergence: the relative residual is %.3g after %d iterations', ...
          info.residual, info.iterations);
end
end
